#include <omp.h>

#include <atomic>

#include "tests/support/simulations.hpp"
#include "tools/bench/programs.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"

namespace weft::test {
namespace {

int kernels_in(const Simulation& sim) {
  int count = 0;
  detail::for_each_task<detail::KernelTask>(sim.plan().step, [&](const detail::KernelTask&) { ++count; });
  return count;
}

class LoadCountingJit final : public Jit {
 public:
  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    ++loads;
    return interpreter_jit()->load(function);
  }
  mutable std::atomic<int> loads = 0;
};

/// Moves a field diagonally around a torus, with a source that is picked up and a receiver that sees it pass.
struct Drift {
  static constexpr std::int64_t nx = 9, ny = 14, nz = 12, steps = 7;
  Field u{"u", 3}, next{"next", 3}, traces{"traces", 2, {.shape = {steps, 1}}};

  [[nodiscard]] Simulation tiled() const {
    const Program step{fill_ghosts(u, Periodic{}), next() = u(-1, 1, -1), swap_buffers(u, next),
                       point_source(u(), {{0, 0, 0}}, time_step() + 1), receivers(traces, {{2, ny - 2, 2}}, u())};
    Simulation sim(step, Grid({nx, ny, nz}), {.plan = {.tile_steps = 3, .tile_shape = {0, 3, 2}}});
    assign(sim, u);
    return sim;
  }

  static double after(std::int64_t done, const Index& e) {
    if (done == 0) return scattered(e);
    const double added = e == Index{0, 0, 0} ? static_cast<double>(done) : 0;
    return added + after(done - 1, {wrap(e[0] - 1, nx), wrap(e[1] + 1, ny), wrap(e[2] - 1, nz)});
  }

  [[nodiscard]] bool is_right(Simulation& sim) const {
    return interior_holds(sim, u, [](const Index& e) { return after(steps, e); }) &&
           interior_holds(sim, traces, [](const Index& e) { return after(e[0] + 1, {2, ny - 2, 2}); });
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(plans)

BOOST_AUTO_TEST_CASE(cheap_temporaries_are_inlined_and_dear_ones_stored) {
  const Field u("u", 2), v("v", 2), t = Field::temporary("t", 2);
  const Assignment spread = v() = t(1, 0) + t(-1, 0) + t(0, 1) + t(0, -1);
  const Simulation cheap({t() = 2 * u(), spread}, Grid({128, 128}));
  BOOST_TEST(kernels_in(cheap) == 1);
  BOOST_TEST(plan_says(cheap, "'t' is inlined"));
  const Simulation dear({t() = exp(sin(u())), spread}, Grid({128, 128}));
  BOOST_TEST(kernels_in(dear) == 2);
  BOOST_TEST(plan_says(dear, "'t' is stored"));
}

BOOST_AUTO_TEST_CASE(stages_are_fused_and_dead_stores_dropped) {
  const Field u("u", 1), v("v", 1), w("w", 1);
  const Symbol total("total");
  const Simulation sim({w() = 7, v() = u() + 1, w() = u() * v(), set_sum(total, w())}, Grid({8}));
  BOOST_TEST(kernels_in(sim) == 1);
  BOOST_TEST(plan_says(sim, "is dropped"));
}

BOOST_AUTO_TEST_CASE(a_chain_of_stencils_costs_in_proportion_and_reuses_memory) {
  std::vector<Field> stages{Field("u", 1)};
  std::vector<Assignment> assignments;
  for (int k = 0; k < 20; ++k) {
    const Field from = stages.back();
    stages.push_back(k == 19 ? Field("v", 1) : Field::temporary("t" + std::to_string(k), 1));
    assignments.push_back(stages.back()() = sqrt(from(-1) + from() + from(1)));
  }
  const Simulation sim(assignments, Grid({1000}));
  std::size_t nodes = 0;
  detail::for_each_task<detail::KernelTask>(sim.plan().step,
                                            [&](const auto& task) { nodes += task.function.body().nodes.size(); });
  BOOST_TEST(nodes < 20U * 40);
  BOOST_TEST(plan_says(sim, "reuses the array"));
}

BOOST_AUTO_TEST_CASE(changing_symbols_and_repeated_sums_compile_nothing_new) {
  const Field u("u", 1);
  const Symbol dt("dt");
  const auto jit = std::make_shared<LoadCountingJit>();
  Simulation sim({u() = u() + dt}, Grid({2}), {.jit = jit});
  for (int step = 1; step <= 10; ++step) {
    sim.set(dt, step);
    sim.run();
    BOOST_TEST(sim.sum(2 * u()) == 2 * step * (step + 1));
  }
  BOOST_TEST(jit->loads == 2);
}

BOOST_AUTO_TEST_CASE(periodic_boundaries_sources_and_receivers_run_inside_time_tiles) {
  const Drift drift;
  Simulation sim = drift.tiled();
  BOOST_TEST(plan_says(sim, "up to 3 steps in a pass"));
  // The step whose receivers find no room is refused, and those before it have run.
  sim.run(2);
  WEFT_CHECK_REFUSED("in step 7", sim.run(Drift::steps - 1));
  BOOST_TEST(sim.step() == Drift::steps);
  BOOST_TEST(
      interior_holds(sim, drift.traces, [](const Index& e) { return Drift::after(e[0] + 1, {2, Drift::ny - 2, 2}); }));
}

BOOST_AUTO_TEST_CASE(time_tiles_finish_with_any_team) {
  const Drift drift;
  const int usual = omp_get_max_threads();
  for (const int threads : {1, 5}) {
    omp_set_num_threads(threads);
    Simulation sim = drift.tiled();
    sim.run(Drift::steps);
    omp_set_num_threads(usual);
    BOOST_TEST(drift.is_right(sim));
  }
  std::array sims{drift.tiled(), drift.tiled()};
#pragma omp parallel for num_threads(2)
  for (std::size_t k = 0; k < sims.size(); ++k) sims[k].run(Drift::steps);  // NOLINT(modernize-loop-convert)
  for (Simulation& sim : sims) BOOST_TEST(drift.is_right(sim));
}

BOOST_AUTO_TEST_CASE(a_sum_in_tiles_does_not_depend_on_the_threads) {
  const Field u("u", 3), next("next", 3);
  const Symbol total("total");
  const Program step{fill_ghosts(u, Periodic{}), stage({next() = (u(0, 1, 0) + u(0, 0, -1)) / 2, set_sum(total, u())}),
                     swap_buffers(u, next)};
  std::vector<double> sums;
  for (const int threads : {1, 3}) {
    Simulation sim(step, Grid({9, 20, 11}),
                   {.plan = {.tile_steps = 4, .cpu_optim = CpuOptimConfig{.threads = threads}}});
    BOOST_TEST(plan_says(sim, "is tiled in time"));
    assign(sim, u, [](const Index& e) { return 0.1 * static_cast<double>(e[1]); });
    sim.run(7);
    sums.push_back(sim.get<double>(total));
  }
  BOOST_TEST(sums[0] == sums[1]);
  BOOST_TEST(sums[0] == 9 * 19 * 11, boost::test_tools::tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(both_sweeps_of_a_solve_run_per_tile_with_their_scratch) {
  const bench::Tridiagonal system;
  Simulation sim(system.program(), Grid({13, 5, 6}), {.plan = {.tile_shape = {8, 2, 0}}});
  BOOST_TEST(plan_says(sim, "one tile for each thread"));
  assign(sim, system.lower, constant(1));
  assign(sim, system.upper, constant(2));
  assign(sim, system.diagonal, constant(5));
  assign(sim, system.right, [](const Index& e) {
    const auto x = [&](std::int64_t z) { return z < 0 || z > 5 ? 0 : scattered_at(e[0], e[1], z); };
    return x(e[2] - 1) + 5 * x(e[2]) + 2 * x(e[2] + 1);
  });
  sim.run();
  BOOST_TEST(interior_holds(sim, system.x, scattered, 1e-12));
}

BOOST_AUTO_TEST_CASE(small_steps_say_why_they_are_not_tiled) {
  const bench::Formula jacobi = bench::jacobi7();
  const Program step{fill_ghosts(jacobi.inputs[0], Neumann{}), bench::stepping(jacobi)};
  BOOST_TEST(plan_says(Simulation(step, Grid({16, 16, 16})), "stay in the caches"));
  WEFT_CHECK_REFUSED("'tile_steps'", Simulation(step, Grid({16, 16, 16}), {.plan = {.tile_steps = 0}}));
}

BOOST_AUTO_TEST_CASE(a_plan_uses_no_internal_names_and_gives_small_sizes) {
  const Field u("u", 2);
  const Simulation sim({if_then(u.at(0, 0) > 1, {repeat(9, {u() += 1})})}, Grid({16, 16}), {.plan = {.tile_steps = 2}});
  BOOST_TEST(plan_text(sim).find("weft::") == std::string::npos);
  BOOST_TEST(plan_says(sim, "its 2 KiB pass through memory"));
}

BOOST_AUTO_TEST_CASE(a_partial_write_is_no_output) {
  const Field a("a", 1), b("b", 1), c("c", 1), d("d", 1);
  const OffloadPlan plan = find_offload_variables(
      {stage(b() = a(), {.iteration_slice = {{.step = 2}}}), when(a() > 0, c() = 1), d() = a(), d() = d() + 1});
  WEFT_CHECK(plan.in == std::vector{a} && plan.inout == std::vector{b, c} && plan.out == std::vector{d});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
