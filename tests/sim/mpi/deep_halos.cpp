// One exchange for a chain of stages: in the tiles of a CPU, and in the fused kernels of a GPU.
#include <omp.h>

#include <functional>
#include <string>

#include "tests/sim/mpi/ranks.hpp"
#include "tests/sim/mpi/solvers.hpp"
#include "tests/support/occurrences.hpp"
#include "tests/support/simulations.hpp"
#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/make_plan.hpp"

namespace {

int committed_types = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each MPI has names of its own
int MPI_Type_commit(MPI_Datatype* type) {
  ++committed_types;
  return PMPI_Type_commit(type);
}

namespace weft::test {
namespace {

/// Returns the ranks' Simulation, which has the bits of the interpreter's.
Simulation checked_on_ranks(const Program& program, const Index& shape, const Index& ranks, const PlanOptions& plan,
                            const std::function<void(Simulation&)>& between = {}) {
  Simulation alone(program, Grid(shape), {.plan = {.optimize = false}, .jit = interpreter_jit()});
  Simulation shared(program, mpi::distribute(Grid(shape), MPI_COMM_WORLD, {.ranks = ranks}),
                    {.device = default_device(), .plan = plan});
  for (Simulation* sim : {&alone, &shared}) {
    for (const Field& field : sim->fields()) fill_randomly(*sim, field);
    sim->run(4);
    if (between && sim == &shared) between(shared);
    sim->run(3);
  }
  BOOST_TEST(has_same_bits(shared, alone));
  return shared;
}

/// Of an inner rank with one core.
detail::Plan plan_among(const Program& program, const Index& shape, const Index& slabs,
                        const detail::CpuProperties& cpu = {
                            .threads = 1, .cores = 1, .l2_bytes = 1 << 20, .l3_bytes = 4 << 20}) {
  const detail::Decomposition split(shape, slabs);
  Index middle = slabs;
  for (std::int64_t& slab : middle) slab /= 2;
  return detail::make_plan({.program = program,
                            .grid = Grid(shape).shared_by({split, split.process_at(middle), slabs}),
                            .machine = {.cpu = cpu},
                            .runs_own_code = true});
}

Expr star_of(const Field& field) { return field(-1, 0) + field(1, 0) + field(0, -1) + field(0, 1); }

Program midpoint_rule(const Field& u, const Boundary& rule) {
  const Field half = Field::temporary("half", 2);
  return {fill_ghosts(u, rule), half() = u() - 0.1 * star_of(u), fill_ghosts(half, rule), u() -= 0.2 * star_of(half)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(deep_halos)

BOOST_AUTO_TEST_CASE(transfers_run_in_tiles_across_odd_cuts) {
  const Program cycle = v_cycle_on(Field("u", 3), Field("f", 3), {6, 18, 22}, Dirichlet{0});
  const Simulation sim = checked_on_ranks(cycle, {6, 18, 22}, {1, 2, 0}, {.tile_steps = 1, .tile_shape = {0, 4, 3}});
  // The smoothing of each level before its transfer, and that of the finest after it.
  const std::string text = plan_text(sim);
  BOOST_TEST(occurrences(text.substr(text.find("each step")), "send ") == 3, text);
}

BOOST_AUTO_TEST_CASE(a_sum_counts_no_cell_of_a_redundant_halo) {
  const Field u("u", 2), v("v", 2);
  const Program step{fill_ghosts(u, Reflect{}), stage({v() = star_of(u) / 4, set_sum(Symbol("total"), u())}),
                     fill_ghosts(v, Reflect{}), u() = star_of(v) / 4};
  BOOST_TEST(plan_says(checked_on_ranks(step, {15, 13}, {2, 0}, {.tile_steps = 2}), "is tiled in time"));
}

// Each store reaches one way, so two steps need 2 layers of a neighbour. The box around both stores would need 4.
BOOST_AUTO_TEST_CASE(a_staggered_scheme_gets_the_halo_that_its_stores_need) {
  const Field a("a", 2), b("b", 2), p("p", 2), q("q", 2);
  const Program step{stage({p() += (a(0, 1) - a()) / 4, q() += (b() - b(0, -1)) / 4}),
                     stage({a() += (p() - p(0, -1)) / 4, b() += (q(0, 1) - q()) / 4})};
  const Simulation sim = checked_on_ranks(step, {5, 40}, {1, 0}, {.tile_steps = 2});
  const auto* tiled = sim.plan().step.back().as<detail::TiledTask>();
  BOOST_REQUIRE(tiled != nullptr);
  const Box own = sim.grid().part();
  detail::for_each_task<detail::RankTask>(tiled->opening, [&](const detail::RankTask& task) {
    Box fetched = own;
    for (const auto& [peer, moves] : task.exchange->receives) {
      for (const detail::Move& move : moves) fetched = detail::hull(fetched, move.to.cells);
    }
    BOOST_TEST(std::max(own.lower[1] - fetched.lower[1], fetched.upper[1] - own.upper[1]) == 2);
  });
  BOOST_TEST(!tiled->opening.empty());
}

BOOST_AUTO_TEST_CASE(recurring_values_get_windows) {
  const Field u("u", 2), next("next", 2);
  const auto dear = [&](int x, int y) { return 1 / sqrt(1 + u(x, y) * u(x, y)) / (2 + u(x, y)); };
  const Program step{fill_ghosts(u, Reflect{}), next() = dear(-1, 0) + dear(1, 0) - dear(0, -1) - dear(0, 1),
                     swap_buffers(u, next)};
  BOOST_TEST(plan_says(checked_on_ranks(step, {15, 13}, {2, 0}, {.tile_steps = 1, .tile_shape = {0, 2}}),
                       "it is computed once"));
}

BOOST_AUTO_TEST_CASE(a_chain_in_the_caches_joins_its_exchanges_if_they_outlast_the_halo) {
  const Field u("u", 2), v("v", 2);
  const Symbol norm("norm");
  const Program smooth{repeat(3, {v() = star_of(u) / 4, u() = star_of(v) / 4}), set_sum(norm, u()), u() /= norm};
  const auto text = [&](std::int64_t side) { return detail::concat(plan_among(smooth, {side, side}, {4, 4})); };
  BOOST_TEST(occurrences(text(128), "one deep halo takes the place of 6 exchanges") == 1, text(128));
  BOOST_TEST(occurrences(text(128), "send ") == 1);
}

BOOST_AUTO_TEST_CASE(a_lone_thread_keeps_the_tiles_of_a_smoother_in_its_own_cache) {
  const Index shape{256, 256, 256};
  const detail::CpuProperties cpu{
      .threads = 1, .cores = 16, .l2_bytes = 2 << 20, .l3_bytes = 16 << 20, .distant_l3 = true};
  const detail::Plan plan =
      plan_among(v_cycle_on(Field("u", 3), Field("f", 3), shape, Dirichlet{0}), shape, {1, 4, 4}, cpu);
  int chains = 0;
  detail::for_each_task<detail::TiledTask>(plan.step, [&](const detail::TiledTask& tiled) {
    if (tiled.schedule.is_cached) return;
    ++chains;
    // Two arrays of f64, and at least two layers on each side.
    const Index& tile = tiled.schedule.shape;
    BOOST_TEST((tile[1] + 4) * (tile[2] + 4) * shape[0] * 16 <= cpu.l2_bytes, tile);
  });
  BOOST_TEST(chains == 2);
}

// The faces are large and the corners small, since axes 0 and 2 wrap around within each rank.
BOOST_AUTO_TEST_CASE(large_and_small_patches_share_a_message) {
  const Field u("u", 3, {.components = {2}}), next("next", 3, {.components = {2}});
  const auto around = [&](int c) { return u(0, -1, 1)[c] + u(0, 1, -1)[c] + u(1, 0, 0)[c]; };
  const Program step{fill_ghosts(u, Periodic{}), stage({next()[0] = around(1) / 4, next()[1] = around(0) / 5}),
                     swap_buffers(u, next)};
  // A rank with a team packs what its neighbours take straight into their arrays.
  const int threads = omp_get_max_threads();
  omp_set_num_threads(rank_in() == 1 ? 2 : 1);
  committed_types = 0;
  const Simulation sim = checked_on_ranks(step, {160, 16, 14}, {1, 0, 1}, {.tile_steps = 2});
  omp_set_num_threads(threads);
  BOOST_TEST((committed_types > 0) == (rank_in() != 1), plan_text(sim));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device)

BOOST_AUTO_TEST_CASE(a_rank_gives_up_a_pipeline_that_the_other_keeps) {
  const Field u("u", 2);
  const auto expose = [&](Simulation& sim) {
    if (rank_in() != 0) return;
    const auto guard = sim.array(u).read_write<double>(sim.device());
    BOOST_TEST(guard.data() != nullptr);
  };
  const Simulation sim = checked_on_ranks(midpoint_rule(u, Periodic{}), {20, 17}, {1, 0},
                                          {.tile_steps = 2, .tile_shape = {24, 4}}, expose);
  BOOST_TEST(plan_says(sim, rank_in() == 0 ? "one by one, with their redundant halos" : "as one kernel"));
}

BOOST_AUTO_TEST_CASE(a_rank_stores_what_only_its_neighbour_reads) {
  const Field u("u", 2), v("v", 2);
  const Program step{fill_ghosts(u, Neumann{0}), v() = u(0, 2), fill_ghosts(v, Neumann{0}), u() = 0.5 * v(1, 0) + 1};
  BOOST_TEST(plan_says(checked_on_ranks(step, {9, 21}, {1, 0}, {.tile_steps = 2}), "is fused in time"));
}

BOOST_AUTO_TEST_CASE(the_sweeps_of_a_solve_are_one_kernel) {
  const Field u("u", 2), ratio = Field::temporary("ratio", 2);
  const Program solve{
      stage(ratio() = u() / 3, {.iteration_slice = {{}, Slice::at(0)}}),
      stage(ratio() = u() / (3 + ratio(0, -1)), {.iteration_slice = {{}, {.start = 1}}, .sweep = Sweep{1}}),
      stage(u() += ratio() * u(0, 1), {.iteration_slice = {{}, {.stop = -1}}, .sweep = Sweep{1, true}})};
  BOOST_TEST(plan_says(checked_on_ranks(solve, {75, 5}, {0, 1}, {}), "column by column"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
