// What the planner makes of a Program on a given machine, and that those tiles are right.
#include "tests/support/simulations.hpp"
#include "tools/bench/programs.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/plan/schedule/tile_edges.hpp"

namespace weft::test {
namespace {

detail::Plan plan_on_model(const Program& program, const Index& shape, int threads = 2,
                           const PlanOptions& options = {}) {
  const detail::CpuProperties machine{.threads = threads, .cores = 64, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20};
  return detail::make_plan({.program = program,
                            .grid = Grid(shape),
                            .options = options,
                            .machine = {.cpu = machine},
                            .runs_own_code = true});
}

std::optional<detail::TiledTask> tiles_in(const detail::Plan& plan) {
  std::optional<detail::TiledTask> found;
  detail::for_each_task<detail::TiledTask>(plan.step, [&](const detail::TiledTask& task) {
    if (!task.is_set_aside()) found = task;
  });
  return found;
}

std::optional<detail::TiledTask> tiles_for(const Program& program, const Index& shape, int threads = 2) {
  return tiles_in(plan_on_model(program, shape, threads));
}

std::int64_t columns_of(const detail::TiledTask& tiled) {
  Index counts;
  for (int axis = 0; axis < tiled.schedule.shape.size(); ++axis) {
    if (tiled.schedule.shape[axis] > 0)
      counts.push_back(std::ssize(detail::tile_edges(tiled, tiled.schedule.size(), axis)) - 1);
  }
  return counts.product() / counts[counts.size() - 1];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tile_choices)

BOOST_AUTO_TEST_CASE(every_thread_gets_a_column_on_odd_and_thin_grids) {
  const Program step = bench::stepping(bench::jacobi7());
  for (const Index& shape : {Index{384, 384, 384}, Index{301, 299, 257}, Index{4096, 4096, 3}, Index{4096, 3, 4096}}) {
    for (const int threads : {2, 6, 16}) {
      const auto tiled = tiles_for(step, shape, threads);
      BOOST_REQUIRE_MESSAGE(tiled, shape << " on " << threads);
      BOOST_TEST(tiled->schedule.steps() >= 4);
      BOOST_TEST(columns_of(*tiled) >= threads);
    }
  }
}

BOOST_AUTO_TEST_CASE(tiles_are_refused_where_they_cannot_pay) {
  const Field u("u", 2), next("next", 2);
  const Program cheap{next() = (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1)) / 4, swap_buffers(u, next)};
  WEFT_CHECK(tiles_for(cheap, {4096, 4096}));
  WEFT_CHECK(!tiles_for(cheap, {512, 512}));
  WEFT_CHECK(!tiles_for(cheap, {16, 1 << 20}, 32));  // too narrow to share among the threads
  const Expr dear =
      exp(u(1, 0)) + atan(u(-1, 0)) + sin(u(0, 1)) + sinh(u(0, -1)) + log(u()) + tanh(u(1, 1)) + cos(u(-1, -1));
  WEFT_CHECK(!tiles_for({next() = dear, swap_buffers(u, next)}, {4096, 4096}));
  WEFT_CHECK(!tiles_for({fill_ghosts(u, Neumann{}), call("look", [](Simulation&) {}), next() = u(1, 1)}, {4096, 4096}));
}

BOOST_AUTO_TEST_CASE(a_solve_in_the_caches_is_tiled_for_its_scratch) {
  const bench::Tridiagonal system;
  const auto tiled = tiles_for(system.program(), {41, 39, 40}, 16);
  BOOST_REQUIRE(tiled);
  WEFT_CHECK(tiled->schedule.is_cached && tiled->schedule.is_independent() && tiled->schedule.steps() == 1 &&
             tiled->schedule.scratch.size() == 2);
  WEFT_CHECK(!tiles_for(system.program(), {16, 16, 16}, 16));

  Simulation sim(system.program(), Grid({41, 39, 40}));
  BOOST_TEST(plan_says(sim, "one tile for each thread"));
  assign(sim, system.lower, constant(1));
  assign(sim, system.upper, constant(2));
  assign(sim, system.diagonal, constant(5));
  assign(sim, system.right, [](const Index& e) {
    const auto at = [&](std::int64_t z) { return z < 0 || z >= 40 ? 0 : scattered_at(e[0], e[1], z); };
    return at(e[2] - 1) + 5 * at(e[2]) + 2 * at(e[2] + 1);
  });
  sim.run(2);
  BOOST_TEST(interior_holds(sim, system.x, scattered, 1e-9));
}

BOOST_AUTO_TEST_CASE(a_small_gain_does_not_move_cached_data_between_cores) {
  const Program solver = bench::ConjugateGradients().program();
  const auto is_tiled = [&](const Index& shape, bool distant_l3) {
    const detail::CpuProperties machine{
        .threads = 2, .cores = 2, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20, .distant_l3 = distant_l3};
    return tiles_in(detail::make_plan(
                        {.program = solver, .grid = Grid(shape), .machine = {.cpu = machine}, .runs_own_code = true}))
        .has_value();
  };
  for (const Index& shape : {Index{9, 500, 500}, Index{64, 200, 200}})
    WEFT_CHECK(!is_tiled(shape, false) && !is_tiled(shape, true));
  WEFT_CHECK(!is_tiled({256, 256, 256}, false) && is_tiled({256, 256, 256}, true));
}

BOOST_AUTO_TEST_CASE(a_step_stays_in_the_second_cache_where_the_third_is_distant) {
  const detail::CpuProperties machine{
      .threads = 2, .cores = 2, .l2_bytes = 2 << 20, .l3_bytes = 32 << 20, .distant_l3 = true};
  const detail::Plan plan = detail::make_plan({.program = bench::stepping(bench::jacobi7()),
                                               .grid = Grid({384, 384, 384}),
                                               .machine = {.cpu = machine},
                                               .runs_own_code = true});
  const auto* tiled = plan.step.at(0).as<detail::TiledTask>();
  BOOST_REQUIRE(tiled != nullptr);
  BOOST_TEST(16 * 384 * tiled->schedule.shape[1] * tiled->schedule.shape[2] < machine.l2_bytes);
}

BOOST_AUTO_TEST_CASE(heavy_steps_that_mostly_fit_a_large_third_cache_keep_whole_sweeps) {
  const detail::CpuProperties machine{
      .threads = 16, .cores = 16, .l2_bytes = 2 << 20, .l3_bytes = 256 << 20, .distant_l3 = true};
  const auto is_tiled = [&](const bench::Formula& formula, std::int64_t size) {
    const detail::Plan plan = detail::make_plan({.program = bench::stepping(formula),
                                                 .grid = Grid({size, size, size}),
                                                 .machine = {.cpu = machine},
                                                 .runs_own_code = true});
    return tiles_in(plan).has_value();
  };
  BOOST_TEST(!is_tiled(bench::wave25(), 256));
  BOOST_TEST(!is_tiled(bench::lbm19(), 80));
  BOOST_TEST(is_tiled(bench::jacobi7(), 256));
}

BOOST_AUTO_TEST_CASE(boundaries_do_not_add_to_the_lean_of_a_star) {
  for (const auto& [formula, reach] : {std::pair{bench::jacobi7(), 1}, std::pair{bench::wave25(), 4}}) {
    const Field& u = formula.inputs[0];
    const std::vector<Program> boundaries{
        {fill_ghosts(u, Neumann{})},
        {fill_ghosts(u, Reflect{.wall = Wall::OnCell})},
        {fill_ghosts(u, Dirichlet{1, Wall::OnGhost})},
        {fill_ghosts(u, Periodic{}, both_faces(2)), fill_ghosts(u, Neumann{}, {both_faces(0), both_faces(1)})},
        {fill_ghosts(u, Neumann{}, {both_faces(1), both_faces(2)}), fill_ghosts(u, Periodic{}, both_faces(0))}};
    for (const Program& boundary : boundaries) {
      const auto tiled = tiles_for({boundary, bench::stepping(formula)}, {512, 512, 512});
      BOOST_REQUIRE(tiled);
      const auto is_stage = [](const detail::Task& task) { return !task.as<detail::KernelTask>()->halo; };
      const auto stencil = std::ranges::find_if(tiled->body, is_stage) - tiled->body.begin();
      const Index first = tiled->schedule.parts.front()[stencil].at(0).skew,
                  last = tiled->schedule.parts.back()[stencil].at(0).skew;
      for (int axis = 0; axis < 3; ++axis)
        BOOST_TEST(last[axis] - first[axis] ==
                   (tiled->schedule.shape[axis] > 0 ? reach * (tiled->schedule.steps() - 1) : 0));
    }
  }
}

BOOST_AUTO_TEST_CASE(wide_mirrors_are_right_in_tiles_at_edges_and_corners) {
  const Field u("u", 3), next("next", 3);
  const Expr star = u(3, 0, 0) - u(-3, 0, 0) + u(0, 3, 0) - u(0, -3, 0) + u(0, 0, 3) - u(0, 0, -3);
  for (const Expr& stencil : {star, star + u(-1, -3, 2) - u(2, 3, -3)}) {
    const Program step{fill_ghosts(u, Neumann{coord(0) + time_step()}), next() = stencil, swap_buffers(u, next)};
    Simulation plain(step, Grid({9, 14, 11}), {.plan = {.optimize = false}});
    Simulation tiled(step, Grid({9, 14, 11}), {.plan = {.tile_steps = 4, .tile_shape = {5, 3, 2}}});
    for (Simulation* sim : {&plain, &tiled}) {
      assign(*sim, u);
      sim->run(7);
    }
    const auto expected = plain.array(next).read<double>();
    BOOST_TEST(holds(tiled.array(next), [&](const Index& e) { return expected(e[0], e[1], e[2]); }));
  }
}

BOOST_AUTO_TEST_CASE(a_sum_joins_the_tiles_but_a_float_product_does_not) {
  const bench::Formula jacobi = bench::jacobi7();
  const auto is_in_tiles = [&](const Assignment& reduction) {
    const auto tiled = tiles_for({bench::stepping(jacobi), reduction}, {512, 1024, 512});
    bool found = false;
    if (tiled)
      detail::for_each_task<detail::KernelTask>(tiled->body, [&](const detail::KernelTask& task) {
        found = found || !task.function.body().reductions.empty();
      });
    return found;
  };
  BOOST_TEST(is_in_tiles(set_sum(Symbol("total"), jacobi.inputs[0]())));
  BOOST_TEST(!is_in_tiles(set_product(Symbol("total"), jacobi.inputs[0]())));
}

BOOST_AUTO_TEST_CASE(a_product_does_not_follow_whether_a_loop_beside_it_is_tiled) {
  const Field u("u", 3), next("next", 3), dear("dear", 3), line("line", 1, {.shape = {3000}});
  const Symbol total("total");
  const Program step{repeat(10, {next() = u() + 0.01 * laplacian(u(), 3, {.order = 8}), swap_buffers(u, next)}),
                     dear() = sin(u()) + exp(u()) + cos(u()), set_product(total, 1 + line())};
  const auto product_on = [&](int threads) {
    Simulation sim(step, Grid({128, 128, 128}), {.plan = {.cpu_optim = CpuOptimConfig{.threads = threads}}});
    sim.fill(u, 0, Region::All);
    sim.fill(next, 0, Region::All);
    sim.fill(line, sin(1.0 * coord(0)) / 3);
    sim.run();
    return sim.get<double>(total);
  };
  BOOST_TEST(product_on(1) == product_on(2));

  // Whether those two plans differ depends on the host's caches. These two do.
  const detail::Plan few = plan_on_model(step, {128, 128, 128}, 1), many = plan_on_model(step, {128, 128, 128}, 512);
  const auto is_tiled = [](const detail::Plan& plan) {
    return std::ranges::any_of(
        plan.reasons, [](const std::string& why) { return why.find("is tiled in time") != std::string::npos; });
  };
  BOOST_REQUIRE(is_tiled(few) && !is_tiled(many));
  BOOST_TEST(few.usual_cell_work == many.usual_cell_work);
}

BOOST_AUTO_TEST_CASE(a_short_loop_runs_within_time_tiles) {
  const Field u("u", 2), next("next", 2);
  const Program step{repeat(3, {fill_ghosts(u, Periodic{}), next() = u(-1, 1), swap_buffers(u, next)}),
                     u() += time_step()};
  Simulation sim(step, Grid({29, 31}), {.plan = {.tile_steps = 2, .tile_shape = {8, 4}}});
  BOOST_TEST(plan_says(sim, "the step is tiled in time"));
  assign(sim, u);
  sim.run(5);
  BOOST_TEST(interior_holds(
      sim, u, [](const Index& e) { return scattered_at(wrap(e[0] - 15, 29), wrap(e[1] + 15, 31)) + 10; }));
}

BOOST_AUTO_TEST_CASE(the_end_of_an_iteration_runs_with_the_start_of_the_next) {
  const bench::ConjugateGradients solver;
  Simulation sim(solver.program(), Grid({4, 3, 3}), {.plan = {.tile_shape = {0, 2, 1}}});
  BOOST_TEST(plan_says(sim, "with the start of the next"));
  const auto exact = [](std::int64_t x, std::int64_t y, std::int64_t z) {
    return x < 0 || x > 3 || y < 0 || y > 2 || z < 0 || z > 2 ? 0 : scattered_at(x, y, z);
  };
  assign(sim, solver.b, [&](const Index& e) {
    const std::int64_t x = e[0], y = e[1], z = e[2];
    return 6 * exact(x, y, z) - exact(x - 1, y, z) - exact(x + 1, y, z) - exact(x, y - 1, z) - exact(x, y + 1, z) -
           exact(x, y, z - 1) - exact(x, y, z + 1);
  });
  sim.fill(solver.p, 0, Region::Ghosts);
  sim.run();
  // The matrix has 20 distinct eigenvalues, so the 20 iterations solve it.
  BOOST_TEST(interior_holds(sim, solver.x, scattered, 1e-9));
}

BOOST_AUTO_TEST_CASE(a_temporary_in_the_caches_is_stored_sooner) {
  const Field c("c", 2), next("next", 2), potential = Field::temporary("potential", 2);
  const auto laplacian = [](const Field& f) { return f(1, 0) + f(-1, 0) + f(0, 1) + f(0, -1) - 4 * f(); };
  const Program step{potential() = c() * c() * c() - c() - laplacian(c), next() = c() + 0.01 * laplacian(potential)};
  BOOST_TEST(plan_on_model(step, {128, 128}).reasons.at(0).starts_with("'potential' is stored"));
  // A window keeps it there at any size.
  BOOST_TEST(plan_on_model(step, {16384, 16384}).reasons.at(0).starts_with("'potential' is stored"));
  BOOST_TEST(
      plan_on_model(step, {16384, 16384}, 2, {.tile = false}).reasons.at(0).starts_with("'potential' is inlined"));
}

BOOST_AUTO_TEST_CASE(nothing_is_stored_for_a_window_that_it_does_not_get) {
  const Field c("c", 2), next("next", 2), potential = Field::temporary("potential", 2);
  const auto laplacian = [](const Field& f) { return f(1, 0) + f(-1, 0) + f(0, 1) + f(0, -1) - 4 * f(); };
  // No tile can hold both the stage that writes 'a' and the one that transposes it.
  const Field a("a", 2), b("b", 2);
  const Program step{potential() = c() * c() * c() - c() - laplacian(c), a() = c(), b() = a.at(coord(1), coord(0)),
                     next() = b() + 0.01 * laplacian(potential)};
  const detail::Plan plan = plan_on_model(step, {16384, 16384});
  BOOST_TEST(plan.reasons.at(0).starts_with("'potential' is inlined"), plan.reasons.at(0));
}

BOOST_AUTO_TEST_CASE(a_large_team_stores_a_value_only_for_a_large_gain) {
  const Field u("u", 2), next("next", 2), t = Field::temporary("t", 2);
  const auto is_stored = [&](const Expr& value, int threads) {
    const Program step{t() = value, next() = t(1, 0) + t(-1, 0) + t(0, 1) + t(0, -1), swap_buffers(u, next)};
    const detail::Plan plan = plan_on_model(step, {8192, 8192}, threads);
    return plan.fields[plan.number_of(t)].storage != detail::Storage::none;
  };
  const Expr cheap = 1 / (1 + u() * u()), dear = exp(sin(u()));
  WEFT_CHECK(is_stored(cheap, 2) && !is_stored(cheap, 16) && is_stored(dear, 16));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
