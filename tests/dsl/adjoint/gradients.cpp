// Gradients against differences of forward runs, and against the interpreter's bits.
#include <cmath>

#include "tests/runtime/helpers.hpp"
#include "tests/support/forced_tiles.hpp"
#include "tests/support/gradient_problem.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/random/compare.hpp"

namespace weft::test {
namespace {

Simulation interpreted(const GradientProblem& problem) {
  return problem.simulate({.plan = {.optimize = false}, .jit = interpreter_jit()});
}

RandomProgram random_program_of(std::uint64_t seed) {
  Choices choices{.seed = seed};
  return (seed % 4 == 3 ? random_chain : random_program)(Chooser(choices));
}

bool is_f32(const GradientProblem& problem) { return problem.program.config().default_dtype == f32; }

void check_same_gradients(GradientProblem problem, const SimulationOptions& options) {
  BOOST_TEST_INFO_SCOPE(problem.name);
  Simulation plain = interpreted(problem);
  const Gradients expected = problem.gradients(plain);
  Simulation planned = problem.simulate(options);
  problem.by.memory_limit = expected.kept_bytes();
  BOOST_TEST(problem.first_difference(problem.gradients(planned), expected) == "");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(gradients)

BOOST_AUTO_TEST_CASE(each_kind_of_statement_agrees_with_central_differences) {
  for (const GradientProblem& problem : gradient_problems()) {
    BOOST_TEST_INFO_SCOPE(problem.name);
    try {
      Simulation sim = interpreted(problem);
      const Gradients gradients = problem.gradients(sim);
      BOOST_TEST(sim.sum(problem.objective) == gradients.value());
      BOOST_TEST(gradients.value() == problem.value_at(sim, 0));
      constexpr double h = 1e-6;
      const double expected = (problem.value_at(sim, h) - problem.value_at(sim, -h)) / (2 * h);
      BOOST_TEST(std::abs(expected) > 1e-3);
      BOOST_TEST(problem.slope(sim, gradients) == expected, boost::test_tools::tolerance(1e-7));
    } catch (const Error& error) {
      BOOST_ERROR(error.what());
    }
  }
}

BOOST_AUTO_TEST_CASE(each_kind_of_statement_has_the_same_bits_when_planned) {
  for (const GradientProblem& problem : gradient_problems()) {
    if (!problem.rounds_by_order) check_same_gradients(problem, {});
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(random_gradients)

// Where the steps are affine, <w, A d> is a difference of two runs, and <A' w, d> the gradient's slope.
BOOST_AUTO_TEST_CASE(linear_programs_pass_the_dot_product_test) {
  const std::vector<std::uint64_t> seeds = random_seeds(24);
  std::size_t linear = 0;
  for (const std::uint64_t seed : seeds) {
    const GradientProblem problem = random_gradient_problem(random_program_of(seed), false);
    if (problem.by.fields.empty()) continue;
    BOOST_TEST_INFO_SCOPE("seed " << seed << ":\n" << problem.name);
    Simulation sim = interpreted(problem);
    const double middle = problem.value_at(sim, 0), above = problem.value_at(sim, 1), below = problem.value_at(sim, -1);
    const double rounding = (is_f32(problem) ? 1e-6 : 1e-14) * (std::abs(above) + std::abs(middle) + std::abs(below));
    if (std::abs(above - 2 * middle + below) > rounding / 4) continue;
    ++linear;
    BOOST_TEST(std::abs(problem.slope(sim, problem.gradients(sim)) - (above - below) / 2) <= rounding);
  }
  BOOST_TEST(4 * linear >= seeds.size());
}

BOOST_AUTO_TEST_CASE(the_remainder_of_taylors_series_is_of_second_order) {
  for (const std::uint64_t seed : random_seeds(24)) {
    const GradientProblem problem = random_gradient_problem(random_program_of(seed), true);
    // Indices from data make the objective jump.
    if (is_f32(problem) || problem.rounds_by_order || problem.by.fields.empty()) continue;
    BOOST_TEST_INFO_SCOPE("seed " << seed << ":\n" << problem.name);
    Simulation sim = interpreted(problem);
    const Gradients gradients = problem.gradients(sim);
    const double slope = problem.slope(sim, gradients);
    const auto remainder = [&](double h) { return std::abs(problem.value_at(sim, h) - gradients.value() - h * slope); };
    const double rounding = 1e-14 * std::abs(gradients.value());
    BOOST_TEST(remainder(1e-6) <= remainder(1e-5) / 90 + rounding);
  }
}

BOOST_AUTO_TEST_CASE(tiles_keep_the_bits) {
  for (const std::uint64_t seed : random_seeds(6)) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    const RandomProgram random = random_program_of(seed);
    GradientProblem problem = random_gradient_problem(random, true);
    if (problem.by.fields.empty() || problem.rounds_by_order) continue;
    Choices choices{.seed = seed};
    SimulationOptions options;
    tile_randomly(Chooser(choices), random, options);
    Simulation plain = interpreted(problem), tiled = simulate_with_forced_tiles(problem.program, problem.grid, options);
    BOOST_TEST(problem.first_difference(problem.gradients(tiled), problem.gradients(plain)) == "");
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_gradients, *boost::unit_test::precondition(uses_gpu))

// The stand-in compiles slowly, so it takes a few of the problems.
BOOST_AUTO_TEST_CASE(a_gpu_gives_the_bits_of_the_interpreter) {
  const bool takes_all = !default_device().model().starts_with("HIP stand-in") || random_seeds(1).size() > 1;
  for (const GradientProblem& problem : gradient_problems()) {
    const bool is_picked = problem.name == "a time step from a reduction" || problem.name == "points between the cells";
    if (!problem.rounds_by_order && (takes_all || is_picked))
      check_same_gradients(problem, {.device = default_device()});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
