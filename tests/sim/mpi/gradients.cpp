#include "tests/sim/mpi/ranks.hpp"
#include "tests/support/gradient_problem.hpp"
#include "tests/support/random/compare.hpp"

namespace weft::test {
namespace {

void check_gradients_on_ranks(GradientProblem problem, const SimulationOptions& options, const Index& ranks) {
  BOOST_TEST_INFO_SCOPE(problem.name);
  Simulation alone = problem.simulate({.plan = {.optimize = false}, .jit = interpreter_jit()});
  const Gradients expected = problem.gradients(alone);
  problem.grid = mpi::distribute(problem.grid, MPI_COMM_WORLD, {.ranks = ranks});
  try {
    Simulation shared = problem.simulate(options);
    BOOST_TEST(problem.first_difference(problem.gradients(shared), expected) == "");
  } catch (const Error& error) {
    BOOST_ERROR(error.what());
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shared_gradients)

BOOST_AUTO_TEST_CASE(each_kind_of_statement_has_the_bits_of_one_rank) {
  for (int turn = 0; const GradientProblem& problem : gradient_problems()) {
    const Index ranks = (random_seeds(1).front() + turn++) % 2 == 0 ? Index{1, 0} : Index{0, 1};
    if (!problem.rounds_by_order) check_gradients_on_ranks(problem, {.jit = interpreter_jit()}, ranks);
  }
}

BOOST_AUTO_TEST_CASE(time_tiles_keep_them) {
  GradientProblem problem = gradient_problems().front();
  problem.grid = Grid({16, 90});
  problem.steps = 20;
  check_gradients_on_ranks(problem, {.plan = {.tile_steps = 2, .tile_shape = {0, 8}}}, {1, 0});
}

BOOST_AUTO_TEST_CASE(random_programs_have_the_bits_of_one_rank) {
  for (const std::uint64_t seed : random_seeds(3)) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Choices choices{.seed = seed};
    const GradientProblem problem = random_gradient_problem(random_program(Chooser(choices)), true);
    if (!problem.by.fields.empty()) check_gradients_on_ranks(problem, {.jit = interpreter_jit()}, {});
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
