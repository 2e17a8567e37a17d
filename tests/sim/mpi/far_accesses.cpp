// Accesses that are no stencils. These run on four ranks.
#include "tests/sim/mpi/ranks.hpp"
#include "tests/support/occurrences.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::test {
namespace {

const mpi::Options in_squares{.ranks = {2, 2}};
const mpi::Options in_rows{.ranks = {1, 4}};

/// On the CPU it takes the interpreter, which sends the same messages and compiles nothing.
std::string check_two_steps(const Program& program, const Index& shape, const mpi::Options& split) {
  const auto run = [](Simulation& sim) {
    for (const Field& field : sim.fields()) fill_randomly(sim, field);
    sim.run(2);
  };
  return check_on_ranks({program, shape, run, {.jit = interpreter_jit()}, split});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(far_accesses)

BOOST_AUTO_TEST_CASE(restriction_and_prolongation) {
  const Field fine("fine", 2), coarse("coarse", 2, {.shape = {8, 8}});
  const Expr i = 2 * coord(0), j = 2 * coord(1);
  Simulation sim({coarse() = (fine.at(i, j) + fine.at(i + 1, j) + fine.at(i, j + 1) + fine.at(i + 1, j + 1)) / 4,
                  fine() -= coarse.at(coord(0) / 2, coord(1) / 2)},
                 mpi::distribute(Grid({16, 16}), MPI_COMM_WORLD, in_squares));
  sim.fill(fine, coord(0) + 2 * coord(1));
  sim.run();
  BOOST_TEST(sim.max(fine()) == 1.5);
  BOOST_TEST(sim.sum(fine()) == 0);
  BOOST_TEST(sim.array(coarse).shape() == (Index{4, 4}));
  BOOST_TEST(!mentions(detail::concat(sim.plan()), "send"));
}

BOOST_AUTO_TEST_CASE(transfers_in_any_spelling_need_only_halos) {
  const Field fine("fine", 2), half("half", 2, {.shape = {3, 63}}), third("third", 2, {.shape = {3, 42}});
  const Field most("most", 2, {.shape = {3, 84}});
  const Symbol k("k", i64);
  const Expr x = coord(0), y = coord(1);
  const Program program{third() = sum_over(k, 0, 3, fine.at(x, 3 * y + k)),
                        half() = fine.at(x, y << 1) + fine.at(x, min(2 * y + 2, 125)),
                        most() = fine.at(x, 3 * y / 2),
                        fill_ghosts(half, Reflect{}),
                        fine() = half.at(x, y / 2 + y % 2 * 2 - 1) + third.at(x, max(y - 1, 0) / 3),
                        stage(when(most() > 0.5, fine.at(x, 2 * y + 1) += 1), {.box = Box{{0, 0}, {3, 63}}})};
  const std::string plan = check_two_steps(program, {3, 126}, in_rows);
  BOOST_TEST_INFO(plan);
  BOOST_TEST(!mentions(plan, "whole"));
  BOOST_TEST(!mentions(plan, "'fine' through a copy"));
  BOOST_TEST(!mentions(plan, "'half' through a copy"));
  BOOST_TEST(!mentions(plan, "'third' through a copy"));
}

BOOST_AUTO_TEST_CASE(a_gathered_level_runs_in_time_tiles) {
  const Field fine("fine", 2), coarse("coarse", 2, {.shape = {8, 12}}), next("next", 2, {.shape = {8, 12}});
  const Symbol total("total");
  const Program step{coarse() = fine.at(2 * coord(0), 2 * coord(1)),
                     repeat(4, {fill_ghosts(coarse, Periodic{}), next() = coarse(0, 1) - coarse(1, -1),
                                swap_buffers(coarse, next), set_sum(total, coarse())}),
                     fine() += coarse.at(coord(0) / 2, coord(1) / 2)};
  const auto run = [&](Simulation& sim) {
    fill_randomly(sim, fine);
    sim.run(2);
    if (sim.grid().part() != sim.grid().whole())
      BOOST_TEST(sim.array(coarse).shape()[1] == (rank_in() % 2 == 0 ? 6 : 0));
  };
  const std::string plan = check_on_ranks({step, {16, 24}, run, {.plan = {.tile_steps = 2}}, in_rows});
  BOOST_TEST((!default_device().is_host() || mentions(plan, "up to 2 steps")));
}

BOOST_AUTO_TEST_CASE(a_store_into_a_copy_is_checked_like_any_other) {
  const Field u("u", 1), v("v", 1);
  Simulation sim({stage(u.at(99 - coord(0)) = sqrt(v()), {.name = "mirror"})},
                 mpi::distribute(Grid({100}), MPI_COMM_WORLD));
  sim.fill(v, where(coord(0) == 7, -1, 1));
  CHECK_REFUSED("stage 'mirror' stores a value that is not finite into 'u'", sim.run(1, {.check_finite = true}));
}

BOOST_AUTO_TEST_CASE(a_coarse_part_can_be_given_and_bound) {
  const Field fine("fine", 2), coarse("coarse", 2, {.shape = {2, 3}});
  const Program inject{coarse() += fine.at(4 * coord(0), 4 * coord(1))};
  const Grid grid = mpi::distribute(Grid({8, 12}), MPI_COMM_WORLD, in_squares);
  // The first rank's part is the whole field.
  const Index shape = Simulation(inject, grid).array(coarse).shape();
  Simulation sim(inject, grid, {.arrays = {{coarse, Array(shape)}}});
  sim.fill(fine, coord(1));
  for (const std::int64_t ghost : {1, 0}) {
    sim.run();
    BOOST_TEST(sim.sum(coarse()) == 2 * (4 + 8));
    sim.bind(coarse, Array(shape, {.ghost = ghost}));
  }
}

BOOST_AUTO_TEST_CASE(mirrors_transposes_and_gathers) {
  const Field u("u", 2), v("v", 2);
  const Expr x = coord(0), y = coord(1);
  const std::vector<Statement> statements{u() = v() + v.at(47 - x, 47 - y),
                                          u() = v.at(y, x),
                                          u() = v.at((x + 20) % 48, y) + v.at(3, 40),
                                          u() = v.at(cast(i64, u() * 1000) % 48, y),
                                          stage(u.at(47 - x, y) = v(), {.name = "scatter"}),
                                          stage(u() = v(0, 40), {.box = Box{{0, 0}, {48, 8}}}),
                                          Program{u() = 0, add_into(u.at(cast(i64, v() * 1000) % 48, 47 - y), 1)}};
  for (const Statement& statement : statements) {
    for (const mpi::Options& split : {in_squares, in_rows})
      check_two_steps({statement, v() = u() / 4}, {48, 48}, split);
  }
}

BOOST_AUTO_TEST_CASE(a_stride_or_a_diagonal_passes_over_ranks) {
  const Field u("u", 2), samples("samples", 2, {.shape = {2, 2}});
  check_two_steps({samples() = u.at(coord(0), 40 * coord(1))}, {2, 48}, in_rows);
  check_two_steps({samples() = u.at(40 * coord(0), 40 * coord(0) + coord(1))}, {48, 48}, in_squares);
}

BOOST_AUTO_TEST_CASE(a_mirror_fetches_only_its_image) {
  const Field u("u", 2), v("v", 2);
  Simulation sim({u() = v.at(coord(0), 399 - coord(1))}, mpi::distribute(Grid({4, 400}), MPI_COMM_WORLD, in_rows));
  sim.fill(v, coord(1));
  sim.run();
  BOOST_TEST(sim.max(abs(u() + coord(1) - 399)) == 0);
  BOOST_TEST(sim.array(v).box().extent(1) == 100);
  BOOST_TEST(mentions(detail::concat(sim.plan()), "through a copy, here of 3200 bytes"));
}

BOOST_AUTO_TEST_CASE(a_polar_fold_crosses_the_cuts) {
  const Field u("u", 2), next("next", 2);
  const CustomBoundary fold{[&](const GhostCell& ghost) -> Expr { return -u.at(63 - coord(0), 6 - ghost.layer); }};
  for (const Expr& corner : {Expr(0), Expr(u(1, 2))}) {
    const Program ocean{fill_ghosts(u, Dirichlet{0}, lower_face(1)), fill_ghosts(u, fold, upper_face(1)),
                        fill_ghosts(u, Periodic{}, both_faces(0)), next() = u(0, 2) + u(0, -1) + u(-1, 0) + corner,
                        swap_buffers(u, next)};
    for (const mpi::Options& split : {in_squares, mpi::Options{.ranks = {4, 1}}})
      check_two_steps(ocean, {64, 6}, split);
  }
}

BOOST_AUTO_TEST_CASE(a_slab_at_the_upper_side_lives_with_its_cells) {
  const int first = 504;
  const Field u("u", 2), memory("memory", 2, {.shape = {64, 8}});
  Simulation sim({memory() = 0.5 * memory() + u(0, first),
                  stage(u() -= 0.5 * memory(0, -first), {.box = Box{{0, first}, {64, 512}}})},
                 mpi::distribute(Grid({64, 512}), MPI_COMM_WORLD, in_rows));
  sim.fill(u, 1);
  sim.run();
  BOOST_TEST(sim.sum(u()) == 64 * 508);
  BOOST_TEST(sim.array(u).box().extent(1) == 128);
  BOOST_TEST(sim.array(memory).box().extent(1) == (rank_in() == 3 ? 8 : 0));
}

BOOST_AUTO_TEST_CASE(one_element_is_read_into_a_scalar) {
  const Field p("p", 2);
  const Symbol level("level"), drop("drop"), chosen("chosen"), i("i", i64), j("j", i64);
  Simulation sim({set_scalar(level, p.at(0, 0)), p() -= level, set_scalar(drop, p.at(63, 63) - p.at(1, 0)),
                  set_scalar(chosen, p.at(i, j))},
                 mpi::distribute(Grid({64, 64}), MPI_COMM_WORLD, in_squares));
  sim.fill(p, 5 + coord(0) + 100 * coord(1));
  for (const auto& [x, y] : {std::pair(3, 40), {63, 0}, {32, 32}}) {
    sim.set(i, x);
    sim.set(j, y);
    sim.run();
    BOOST_TEST(sim.get<double>(chosen) == x + 100 * y);
  }
  BOOST_TEST(sim.max(p()) == 6363);
  BOOST_TEST(sim.get<double>(drop) == 6362);
  BOOST_TEST(!mentions(detail::concat(sim.plan()), "through a copy"));
  sim.set(j, 64);
  CHECK_REFUSED("'p'", sim.run());
}

BOOST_AUTO_TEST_CASE(sweeps_run_along_both_axes) {
  const Field u("u", 2);
  const Program sums{stage(u() += u(-1, 0), {.iteration_slice = {{.start = 1}}, .sweep = Sweep{0}}),
                     stage(u() += u(0, -1), {.iteration_slice = {{}, {.start = 1}}, .sweep = Sweep{1}})};
  for (const mpi::Options& split : {mpi::Options{}, in_squares}) {
    Simulation sim(sums, mpi::distribute(Grid({300, 200}), MPI_COMM_WORLD, split));
    sim.fill(u, 1);
    sim.run();
    BOOST_TEST(sim.max(abs(u() - (coord(0) + 1) * (coord(1) + 1))) == 0);
    BOOST_TEST(mentions(detail::concat(sim.plan()), "the sweep's front in 'u'"));
  }
}

BOOST_AUTO_TEST_CASE(what_cannot_be_cut_runs_on_one_rank) {
  const Field u("u", 2), carry("carry", 1, {.axes = {0}});
  const Symbol total("total");
  const std::vector<Statement> statements{
      stage({u() += u(0, -1), set_sum(total, u(0, -1))}, {.sweep = Sweep{1}}),
      stage(u(0, 1) += u() / 2, {.sweep = Sweep{1}}), stage(carry() = carry() / 2 + u(), {.sweep = Sweep{1, true}}),
      stage(set_sum(carry(), u()), {.iteration_slice = {{}, {.start = 1, .step = 23}}})};
  for (const Statement& statement : statements) {
    BOOST_TEST(mentions(check_two_steps({statement}, {4, 60}, in_rows), "is computed whole on one rank"));
    check_two_steps({statement}, {4, 60}, in_squares);
  }
}

BOOST_AUTO_TEST_CASE(arrays_without_ghosts_are_read_across_the_cuts) {
  const Field u("u", 2);
  const Grid grid = mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD, in_squares);
  Simulation sim({stage(u() += u(-1, 0), {.iteration_slice = {{.start = 1}}, .sweep = Sweep{0}})}, grid,
                 {.arrays = {{u, Array(grid.part().shape(), {.origin = grid.part().lower})}}});
  sim.fill(u, 1);
  sim.run();
  BOOST_TEST(sim.sum(u.at(7, 0) - u()) == 8 * 28);
  BOOST_TEST(mentions(detail::concat(sim.plan()), "would need a '.ghost' of 1 on axis 0"));
}

BOOST_AUTO_TEST_CASE(the_plan_says_what_each_rank_holds_whole) {
  const Field u("u", 2), table("table", 1, {.shape = {10}});
  const std::string plan = check_two_steps({table() += 1, u() = table.at(coord(0) % 10)}, {8, 8}, in_squares);
  BOOST_TEST(mentions(plan, "'table' is held whole on every rank, in 80 bytes"));
  BOOST_TEST(mentions(plan, "the stage for 'table' is computed whole on every rank, where it moves 160 bytes"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device)

BOOST_AUTO_TEST_CASE(copies_and_pipelines_run_on_cards) {
  const Field u("u", 2), v("v", 2);
  check_two_steps({v() = u.at(coord(0), 39 - coord(1)), stage(u() = v() + u(0, -1), {.sweep = Sweep{1}})}, {3, 40},
                  {.ranks = {1, 2}});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
