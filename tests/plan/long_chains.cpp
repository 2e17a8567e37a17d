// What runs within the tiles of a CPU, and that it gives what plain loops give.
#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

constexpr std::int64_t chain_nx = 37, chain_ny = 26;

const PlanOptions small_tiles{.tile_steps = 4, .tile_shape = {9, 3}, .cpu_optim = CpuOptimConfig{.threads = 3}};

Field stored_temporary(const std::string& name) { return Field::temporary(name, 2, {.tags = {tags::stored}}); }

/// A field of the plain loops, which mirrors what lies outside.
class MirroredCells {
 public:
  explicit MirroredCells(const std::function<double(std::int64_t, std::int64_t)>& value) {
    for (std::int64_t y = 0; y < chain_ny; ++y) {
      for (std::int64_t x = 0; x < chain_nx; ++x) values_.push_back(value(x, y));
    }
  }

  double operator()(std::int64_t x, std::int64_t y) const {
    return values_[std::clamp<std::int64_t>(x, 0, chain_nx - 1) +
                   chain_nx * std::clamp<std::int64_t>(y, 0, chain_ny - 1)];
  }
  [[nodiscard]] ElementValues elements() const {
    return [this](const Index& e) { return (*this)(e[0], e[1]); };
  }
  [[nodiscard]] double largest() const { return std::ranges::max(values_); }

 private:
  std::vector<double> values_;
};

MirroredCells scattered_cells() {
  return MirroredCells([](std::int64_t x, std::int64_t y) { return scattered({x, y}); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(long_chains)

BOOST_AUTO_TEST_CASE(a_temporary_with_a_boundary_stays_in_windows_while_a_field_changes_in_place) {
  const Field u("u", 2), flux = stored_temporary("flux");
  Simulation sim({fill_ghosts(u, Reflect{}), flux() = u(1, 0) - u(0, -1), fill_ghosts(flux, Reflect{}),
                  u() = u() + (flux(-1, 1) - flux(1, -1)) / 8},
                 Grid({chain_nx, chain_ny}), {.plan = small_tiles});
  BOOST_TEST(plan_says(sim, "ghost (1, 1), in a rolling window for each thread"));
  assign(sim, u);
  sim.run(7);
  MirroredCells now = scattered_cells();
  for (int step = 0; step < 7; ++step) {
    const MirroredCells f([&](auto x, auto y) { return now(x + 1, y) - now(x, y - 1); });
    now = MirroredCells([&](auto x, auto y) { return now(x, y) + (f(x - 1, y + 1) - f(x + 1, y - 1)) / 8; });
  }
  BOOST_TEST(interior_holds(sim, u, now.elements()));
}

BOOST_AUTO_TEST_CASE(a_branch_on_the_step_and_a_log_run_within_time_tiles) {
  const Field u("u", 2), next("next", 2), history("history", 1, {.shape = {9}});
  const Symbol peak("peak"), total("total");
  Simulation sim({fill_ghosts(u, Reflect{}),
                  if_then(time_step() % 3 == 0, {next() = (u() + u(1, 0)) / 2}, {next() = (u() + u(0, -1)) / 2}),
                  swap_buffers(u, next), set_max(peak, u()), set_scalar(total, total + peak),
                  stage(history.at(time_step()) = total, {.iteration_slice = {Slice::at(0)}})},
                 Grid({chain_nx, chain_ny}), {.plan = small_tiles});
  BOOST_TEST(plan_says(sim, "the step is tiled in time"));
  assign(sim, u);
  sim.set(total, 0);
  sim.run(2);
  sim.run(7);
  MirroredCells now = scattered_cells();
  std::vector<double> totals;
  for (int step = 0; step < 9; ++step) {
    now = MirroredCells(
        [&](auto x, auto y) { return (now(x, y) + (step % 3 == 0 ? now(x + 1, y) : now(x, y - 1))) / 2; });
    totals.push_back((step == 0 ? 0 : totals.back()) + now.largest());
  }
  BOOST_TEST(interior_holds(sim, u, now.elements()));
  BOOST_TEST(interior_holds(sim, history, [&](const Index& e) { return totals[e[0]]; }));
  BOOST_TEST(sim.get<double>(peak) == now.largest());
}

BOOST_AUTO_TEST_CASE(a_profile_counts_only_the_sides_that_tiles_took) {
  const Field u("u", 2), v("v", 2);
  const Program step{v() = 2 * u(), if_then(time_step() % 4 == 0, {u() = sqrt(v()) + v() * v()}, {u() = v() + 1})};
  const auto flops_with = [&](const PlanOptions& plan) {
    Simulation sim(step, Grid({chain_nx, chain_ny}), {.plan = plan});
    sim.fill(u, 0);
    return sim.profile(8, "term").cost.total().flops;
  };
  BOOST_TEST(flops_with(small_tiles) == flops_with({.tile = false}));
}

BOOST_AUTO_TEST_CASE(a_reduction_that_a_stage_needs_does_not_part_it_from_its_temporaries) {
  const Field u("u", 2), flux = stored_temporary("flux");
  const Symbol peak("peak");
  Simulation sim({fill_ghosts(u, Reflect{}), set_max(peak, abs(u())), flux() = u(0, 1) - u(),
                  u() = u() + (flux() - flux(0, -1)) / (8 * peak)},
                 Grid({chain_nx, chain_ny}), {.plan = {.tile_shape = {9, 3}}});
  BOOST_TEST(plan_says(sim, "in a rolling window"));
}

BOOST_AUTO_TEST_CASE(a_smoother_and_its_restriction_are_one_chain) {
  const Index halves{chain_nx / 2, chain_ny / 2};
  const Field u("u", 2), next("next", 2), coarse("coarse", 2, {.shape = halves});
  const Program smooth{fill_ghosts(u, Reflect{}), next() = (u(-1, 0) + u(0, 1)) / 2, swap_buffers(u, next)};
  const auto child = [&](int x, int y) { return u.at(2 * coord(0) + x, 2 * coord(1) + y); };
  Simulation sim({repeat(3, smooth), coarse() = child(0, 0) + child(1, 1), coarse() = 2 * coarse()},
                 Grid({chain_nx, chain_ny}), {.plan = {.tile_steps = 1, .tile_shape = {9, 3}}});
  BOOST_TEST(plan_says(
      sim, "from the boundary of 'u' on the lower face of axis 0 to the stage for 'coarse' runs tile by tile"));
  assign(sim, u);
  sim.run();
  MirroredCells now = scattered_cells();
  for (int sweep = 0; sweep < 3; ++sweep)
    now = MirroredCells([&](auto x, auto y) { return (now(x - 1, y) + now(x, y + 1)) / 2; });
  BOOST_TEST(interior_holds(
      sim, coarse, [&](const Index& e) { return 2 * (now(2 * e[0], 2 * e[1]) + now(2 * e[0] + 1, 2 * e[1] + 1)); }));
}

BOOST_AUTO_TEST_CASE(a_temporary_that_is_scratch_in_one_chain_keeps_its_array_to_itself) {
  const Field u("u", 2), c("c", 2), t = stored_temporary("t"), w = stored_temporary("w");
  const Statement pause = call("pause", [](Simulation&) {});
  Simulation sim({t() = c() + 1, w() = 2 * c(), u() = t() + t(0, 1) + w() + w(0, 1), pause, u() += w(), pause,
                  t() = u() + 1, pause, u() = t()},
                 Grid({chain_nx, chain_ny}), {.plan = {.tile_shape = {9, 3}}});
  sim.fill(c, 1, Region::All);
  sim.run();
  BOOST_TEST(interior_holds(sim, u, constant(11)));
}

BOOST_AUTO_TEST_CASE(a_jump_that_a_stage_adds_to_periodic_ghosts_outlasts_the_tiles) {
  const Field p("p", 2), u("u", 2), next("next", 2);
  const Program jump{fill_ghosts(p, Periodic{}), stage(p() += 5, {.box = Box{{0, -1}, {chain_nx, 0}}})};
  const auto total_of = [&](const Expr& in_loop, const Expr& afterwards) {
    const Program shifts{fill_ghosts(u, Periodic{}), next() = u(0, 1) + in_loop, swap_buffers(u, next)};
    Simulation sim({jump, repeat(20, shifts), u() += afterwards}, Grid({chain_nx, chain_ny}),
                   {.plan = {.tile_shape = {0, 4}}});
    sim.run();
    return sim.sum(u());
  };
  BOOST_TEST(total_of(p(0, -1), 0) == 20 * 5 * chain_nx);
  BOOST_TEST(total_of(p(), p(0, -1)) == 5 * chain_nx);
}

BOOST_AUTO_TEST_CASE(a_working_copy_keeps_the_ghosts_that_are_read_apart_from_the_tiles) {
  const Field u("u", 2), next("next", 2), w("w", 2), k("k", 2, {.dtype = i32}), seen("seen", 2);
  const Field history("history", 1, {.shape = {70}});
  const Program shifts{fill_ghosts(u, Periodic{}), next() = u(0, 1) + w(), swap_buffers(u, next)};
  const auto largest_after = [&](const Program& reader, const Field& result) {
    Simulation sim(
        {shifts, k() = -1 + cast(i32, 0 * u()), reader}, Grid({chain_nx, chain_ny}),
        {.arrays = {{w, Array({chain_nx, chain_ny}, {.ghost = 1})}}, .plan = {.tile_steps = 4, .tile_shape = {0, 4}}});
    sim.fill(w, 1);
    sim.fill(w, 7, Region::Ghosts);
    sim.run(70);
    return sim.max(result());
  };
  BOOST_TEST(largest_after({stage(seen() = w(0, k()), {.reach = 1})}, seen) == 7);
  BOOST_TEST(
      largest_after({stage(history.at(time_step()) = w.at(3, -1), {.iteration_slice = {Slice::at(0)}})}, history) == 7);
}

BOOST_AUTO_TEST_CASE(after_a_stray_index_the_clock_shows_the_start_of_the_time_block) {
  const Field u("u", 2), table("table", 1, {.shape = {6}});
  Simulation sim({u() = u() + 1 + table.at(cast(i32, u()))}, Grid({chain_nx, chain_ny}), {.plan = small_tiles});
  sim.fill(u, 0);
  sim.fill(table, 0);
  WEFT_CHECK_REFUSED("'table'", sim.run(8));
  BOOST_TEST(sim.step() == 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
