// What a gradient keeps, what it leaves behind, and what it refuses.
#include <cmath>
#include <sstream>

#include "tests/support/gradient_problem.hpp"
#include "tests/support/occurrences.hpp"
#include "tests/support/simulations.hpp"
#include "weft/dsl/adjoint/checkpoint_schedule.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/plan.hpp"

namespace weft::test {
namespace {

GradientProblem problem_called(const std::string& name) {
  const std::vector<GradientProblem> all = gradient_problems();
  return *std::ranges::find(all, name, &GradientProblem::name);
}

}  // namespace

struct GradientsOnALine {
  const Field u{"u", 1}, next{"next", 1}, c{"c", 1};
  const Symbol a{"a"};

  [[nodiscard]] Simulation started(const Program& program, int cells = 8) const {
    Simulation sim(program, Grid({cells}), {.jit = interpreter_jit()});
    sim.fill(u, 1 + 0.125 * coord(0));
    sim.set(a, 0.5);
    return sim;
  }
};

BOOST_FIXTURE_TEST_SUITE(gradient_runs, GradientsOnALine)

BOOST_AUTO_TEST_CASE(checkpoints_stand_where_a_search_would_put_them) {
  using detail::adjoint::advances_to_reverse, detail::adjoint::next_checkpoint;
  constexpr int most = 60;
  std::vector<std::int64_t> with_one_fewer;
  for (int checkpoints = 1; checkpoints <= 6; ++checkpoints) {
    std::vector<std::int64_t> least(most + 1);
    for (int segments = 2; segments <= most; ++segments) {
      const auto cost = [&](std::int64_t first) {
        const std::int64_t rest = segments - first;
        return first + least[first] + (rest == 1 ? 0 : checkpoints == 1 ? most * most : with_one_fewer[rest]);
      };
      least[segments] = cost(1);
      for (int first = 2; first < segments; ++first) least[segments] = std::min(least[segments], cost(first));
      BOOST_TEST(advances_to_reverse(segments, checkpoints) == least[segments]);
      BOOST_TEST(cost(next_checkpoint(segments, checkpoints)) == least[segments]);
    }
    with_one_fewer = least;
  }
}

BOOST_AUTO_TEST_CASE(a_memory_limit_costs_steps_and_changes_no_bit) {
  for (const char* name : {"three levels", "branches", "ghosts that are filled last"}) {
    GradientProblem problem = problem_called(name);
    problem.steps = 23;
    Simulation sim = problem.simulate({.jit = interpreter_jit()});
    const Gradients roomy = problem.gradients(sim);
    BOOST_TEST(roomy.forward_steps() == 2 * problem.steps);
    problem.by.memory_limit = name == std::string("three levels") ? 8'000 : 4'000;
    const Gradients tight = problem.gradients(sim);
    BOOST_TEST(tight.forward_steps() > roomy.forward_steps());
    BOOST_TEST(tight.kept_bytes() <= *problem.by.memory_limit);
    BOOST_TEST(problem.first_difference(tight, roomy) == "");
    // The Simulation goes on from the last step, though it has been used to compute others again.
    BOOST_TEST(sim.step() == problem.steps);
    sim.run(2);
    const double later = sim.sum(problem.objective);
    problem.steps += 2;
    BOOST_TEST(later == problem.value_at(sim, 0));
  }
}

BOOST_AUTO_TEST_CASE(a_linear_step_keeps_nothing) {
  Simulation sim = started({fill_ghosts(u, Periodic{}), next() = a * u(1), swap_buffers(u, next)});
  const Gradients gradients = differentiate(sim, 3, where(coord(0) == 6, u(), 0), {.fields = {u}, .memory_limit = 0});
  BOOST_TEST(gradients.kept_bytes() == 0);
  BOOST_TEST(gradients.forward_steps() == 3);
  BOOST_TEST(holds(gradients.array(u), [](const Index& at) { return at[0] == 1 ? 0.125 : 0; }));
}

BOOST_AUTO_TEST_CASE(a_wave_records_one_field_and_gathers_its_adjoint) {
  const GradientProblem wave = problem_called("three levels");
  GradientProblem problem = wave;
  problem.by = {.fields = {wave.by.fields.back()}};
  Simulation sim = problem.simulate({});
  const std::string plan = detail::concat(problem.gradients(sim).plan());
  BOOST_TEST_INFO_SCOPE(plan);
  BOOST_TEST(plan.find("'adjoint of c'") != std::string::npos);
  BOOST_TEST(plan.find("tape 1") != std::string::npos);
  BOOST_TEST(plan.find("tape 2") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_run_may_start_at_any_step_and_have_none) {
  Simulation sim = started({u() *= a * time_step()});
  sim.set_step(3);
  const Gradients none = differentiate(sim, 0, a * u() * u(), {.fields = {u}, .symbols = {a}});
  BOOST_TEST(holds(none.array(u), [](const Index& at) { return 1 + 0.125 * at[0]; }));
  BOOST_TEST(none.get<double>(a) == sim.sum(u() * u()));
  const double sum = sim.sum(u());
  const Gradients two = differentiate(sim, 2, u(), {.fields = {u}, .symbols = {a}});
  BOOST_TEST(holds(two.array(u), [](const Index&) { return 1.5 * 2; }));
  BOOST_TEST(two.get<double>(a) == 12 * sum);
}

BOOST_AUTO_TEST_CASE(an_adjoint_serves_runs_from_other_values_and_points) {
  GradientProblem problem = problem_called("points between the cells");
  Simulation sim = problem.simulate({.jit = interpreter_jit()}), other = problem.simulate({.jit = interpreter_jit()});
  Adjoint adjoint(sim, problem.steps, problem.objective, problem.by);
  const Points shots = sim.plan().points.front().points;
  for (const Positions& positions : {Positions{{3.3, 4.1}}, Positions{{6.1, 4.4}}, Positions{{1.1, 1.2}, {9.9, 7.7}}}) {
    for (Simulation* each : {&sim, &other}) {
      problem.start(*each, positions[0][0] / 100);
      each->set(shots, positions);
    }
    const Gradients expected = differentiate(other, problem.steps, problem.objective, problem.by);
    BOOST_TEST(problem.first_difference(adjoint.run(), expected) == "");
  }
}

BOOST_AUTO_TEST_CASE(an_adjoint_follows_a_simulation_that_is_assigned_anew) {
  Simulation sim = started({u() *= a});
  Adjoint adjoint(sim, 2, u(), {.fields = {u}});
  BOOST_TEST(holds(adjoint.run().array(u), [](const Index&) { return 0.25; }));
  sim = started({u() *= 3 * a});
  BOOST_TEST(holds(adjoint.run().array(u), [](const Index&) { return 2.25; }));
}

BOOST_AUTO_TEST_CASE(a_refused_adjoint_stays_refused) {
  Simulation sim = started({u() *= a});
  Adjoint adjoint(sim, 2, u(), {.symbols = {Symbol("stranger")}});
  for (int attempt = 0; attempt < 2; ++attempt)
    BOOST_TEST(refused("the symbol 'stranger'", [&] { static_cast<void>(adjoint.run()); }));
}

BOOST_AUTO_TEST_CASE(what_does_not_count_leaves_no_nan) {
  const Field inverse = Field::temporary("inverse", 1);
  Simulation sim = started({inverse() = 1 / (u() - 1), u() = where(u() > 1.3, inverse() + sqrt(u() - 1.25), 2 * u())});
  const auto slope = [](const Index& at) {
    const double x = 0.125 * at[0];
    return x > 0.3 ? 0.5 / std::sqrt(x - 0.25) - 1 / (x * x) : 2;
  };
  BOOST_TEST(holds(differentiate(sim, 1, u(), {.fields = {u}}).array(u), slope, 1e-14));
}

BOOST_AUTO_TEST_CASE(a_slope_that_all_cells_share_leaves_no_nan_either) {
  const Field unused = Field::temporary("unused", 1);
  const Symbol ratio("ratio"), gain("gain");
  Simulation sim = started({fill_ghosts(u, Periodic{}), unused() = (u(1) - u(-1)) / (a - 0.5) + u() * sqrt(-a),
                            set_scalar(ratio, a / (a - 0.5)), set_scalar(gain, where(a > 1, ratio, a)),
                            next() = where(a > 1, unused(), gain * u())});
  const Gradients gradients = differentiate(sim, 1, next(), {.fields = {u}, .symbols = {a}});
  BOOST_TEST(holds(gradients.array(u), [](const Index&) { return 0.5; }));
  BOOST_TEST(gradients.get<double>(a) == sim.sum(u()));
}

BOOST_AUTO_TEST_CASE(narrow_fields_have_gradients_in_f32) {
  const Field half("half", 1, {.dtype = f16});
  Simulation sim = started({half() *= half(), u() += cast(f64, half())});
  sim.fill(half, 1.5);
  const Array gradient = differentiate(sim, 2, u(), {.fields = {half}}).array(half);
  BOOST_TEST(gradient.dtype() == f32);
  BOOST_TEST(holds(gradient, [](const Index&) { return 2 * 1.5 + 4 * 1.5 * 1.5 * 1.5; }));
}

BOOST_AUTO_TEST_CASE(a_call_needs_its_adjoint) {
  const auto square = [this](Simulation& sim) {
    const Guard<double> values = sim.array(u).read_write<double>();
    for (int cell = 0; cell < 8; ++cell) values(cell) *= values(cell) * sim.get<double>(a);
  };
  const auto its_adjoint = [this](AdjointCall& call) {
    const Guard<const double> values = call.value(u).read<double>();
    const Guard<double> slopes = call.adjoint(u).read_write<double>();
    for (int cell = 0; cell < 8; ++cell) {
      call.set_adjoint(a, call.adjoint(a) + slopes(cell) * values(cell) * values(cell));
      slopes(cell) *= 2 * values(cell) * call.value(a);
    }
  };
  const Program rest{set_scalar(a, a * 0.75), u() += 0.25};
  Simulation called = started({call("square", square, {.reads = {u}, .writes = {u}}), rest});
  BOOST_TEST(refused("cannot differentiate the call 'square'",
                     [&] { static_cast<void>(differentiate(called, 4, u(), {.fields = {u}})); }));
  BOOST_TEST(called.step() == 0);
  Simulation plain = started({u() *= u() * a, rest});
  const Gradients expected = differentiate(plain, 7, u(), {.fields = {u}, .symbols = {a}});
  const Gradients actual = differentiate(
      called, 7, u(), {.fields = {u}, .symbols = {a}, .memory_limit = 200, .calls = {{"square", its_adjoint}}});
  BOOST_TEST(holds(actual.array(u), values_of(expected.array(u)), 1e-13));
  BOOST_TEST(actual.get<double>(a) == expected.get<double>(a), boost::test_tools::tolerance(1e-13));
  BOOST_TEST(called.sum(u()) == plain.sum(u()));
}

BOOST_AUTO_TEST_CASE(progress_ends_at_the_last_step) {
  Simulation sim = started({u() = sqrt(u())});
  std::ostringstream out;
  static_cast<void>(differentiate(sim, 150, u(), {.fields = {u}, .memory_limit = 400, .progress = &out}));
  BOOST_TEST(occurrences(out.str(), "step 150 of 150") == 1);
}

BOOST_AUTO_TEST_CASE(mistakes_are_refused_by_name) {
  const Field flags("flags", 1, {.dtype = i32}), t = Field::temporary("t", 1);
  const Symbol count("count", i32), stranger("stranger");
  Simulation sim = started({t() = u() * u(), u() = t() + flags() * count});
  sim.set(count, 1);
  const auto refuses = [&](const GradientOptions& options, const std::string& words, std::int64_t steps = 2) {
    return refused(words, [&] { static_cast<void>(differentiate(sim, steps, u(), options)); });
  };
  BOOST_TEST(refuses({}, "something to differentiate by"));
  BOOST_TEST(refuses({.fields = {u}}, "but got -1", -1));
  BOOST_TEST(refuses({.fields = {c}}, "no field 'c'"));
  BOOST_TEST(refuses({.fields = {t}}, "the temporary 't'"));
  BOOST_TEST(refuses({.fields = {flags}}, "'flags', which holds i32"));
  BOOST_TEST(refuses({.symbols = {count}}, "'count', which holds i32"));
  BOOST_TEST(refuses({.symbols = {stranger}}, "the symbol 'stranger'"));
  BOOST_TEST(refuses({.fields = {u}, .memory_limit = 63}, "raise it to 64"));
  BOOST_TEST(refuses({.fields = {u}, .calls = {{"solve", [](AdjointCall&) {}}}}, "no call of that name"));
  BOOST_TEST(refused("no field 'c'", [&] { static_cast<void>(differentiate(sim, 2, c(), {.fields = {u}})); }));
  BOOST_TEST(sim.step() == 0);
  const Gradients gradients = differentiate(sim, 1, u(), {.fields = {u}});
  BOOST_TEST(refused("no gradient by 'flags'", [&] { static_cast<void>(gradients.array(flags)); }));
}

BOOST_AUTO_TEST_CASE(a_sweep_that_carries_a_value_in_a_surface_is_refused) {
  const Field v("v", 2), top("top", 1, {.axes = {0}});
  Simulation sim({stage(top() = top() * v(), {.box = Box{{0, 0}, {4, 4}}, .sweep = Sweep{1}})}, Grid({4, 4}));
  BOOST_TEST(
      refused("its sweep uses 'top'", [&] { static_cast<void>(differentiate(sim, 1, top(), {.fields = {v}})); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
