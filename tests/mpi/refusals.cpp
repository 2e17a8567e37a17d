// These run on four ranks. Each refusal must reach all of them, and leave them able to go on.
#include <weft/io.hpp>

#include "tests/mpi/workloads.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(refusals)

BOOST_AUTO_TEST_CASE(splits_that_cannot_be) {
  CHECK_REFUSED("each rank needs a cell", mpi::distribute(Grid({1, 3}), MPI_COMM_WORLD));
  CHECK_REFUSED("'ranks' (3, 0)", mpi::distribute(Grid({9, 9}), MPI_COMM_WORLD, {.ranks = {3, 0}}));
  CHECK_REFUSED("same whole grid", mpi::distribute(Grid({9, 9 + rank_in()}), MPI_COMM_WORLD));
  CHECK_REFUSED("both have", mpi::distribute(Grid({8}), MPI_COMM_WORLD, {.part = Box{{0}, {8}}}));
  CHECK_REFUSED("in no rank's",
                mpi::distribute(Grid({8}), MPI_COMM_WORLD, {.part = Box{{rank_in()}, {rank_in() + 1}}}));
  CHECK_REFUSED("MPI_COMM_NULL", mpi::distribute(Grid({8}), MPI_COMM_NULL));
}

BOOST_AUTO_TEST_CASE(programs_that_cannot_be_split) {
  const Field u("u", 2), v("v", 2);
  const Grid free = mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD);
  const Grid fixed = mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD, {.ranks = {2, 2}});
  CHECK_REFUSED("reads 'v' at absolute coordinates", Simulation({u() = v.at(coord(1), coord(0))}, free));
  CHECK_REFUSED("reads 'v' at absolute coordinates", Simulation({u() = v.at(cast(i64, u()), coord(1))}, fixed));
  CHECK_REFUSED("stage 'scan' sweeps along it",
                Simulation({stage(u() = u(0, -1), {.name = "scan", .sweep = Sweep{1}})}, fixed));
  CHECK_REFUSED("part of field 'u'", Simulation({u() = 1}, fixed, {.arrays = {{u, Array({8, 8})}}}));
  Simulation sim({u() = v()}, fixed);
  CHECK_REFUSED("reads 'v' at absolute coordinates", sim.fill(u, v.at(0, 0)));
  CHECK_REFUSED("a larger '.ghost'", sim.apply({stage(u() = v(1, 0), {.box = Box{{0, 0}, {7, 8}}})}));
}

BOOST_AUTO_TEST_CASE(ranks_that_disagree) {
  const Field u("u", 1);
  const Symbol gain("gain");
  Simulation sim({u() = gain * u()}, mpi::distribute(Grid({8}), MPI_COMM_WORLD));
  if (rank_in() != 2) sim.set(gain, 1);
  CHECK_REFUSED("'gain'", sim.run(1));
  sim.set(gain, rank_in() / 3);
  CHECK_REFUSED("but 1.0 on rank 3", sim.run(1));
  sim.set(gain, 1);
  CHECK_REFUSED("count of steps", sim.run(1 + rank_in()));
  CHECK_REFUSED("different plans", rank_in() == 1 ? void(sim.sum(u())) : sim.run(1));
  sim.run(2);
  BOOST_TEST(sim.step() == 2);
}

BOOST_AUTO_TEST_CASE(a_call_that_only_one_rank_makes) {
  const Field u("u", 1), next("next", 1);
  const Grid grid = mpi::distribute(Grid({8}), MPI_COMM_WORLD);
  const Program shift{fill_ghosts(u, Periodic{}), next() = u(1), swap_buffers(u, next)};
  const auto report = [&](Simulation& now) {
    if (rank_in() == 0) static_cast<void>(now.sum(u()));
  };
  Simulation sim(shift, grid);
  CHECK_REFUSED("same calls", sim.run(1, {.callback = report}));
  CHECK_REFUSED("same calls", sim.run(2, {.callback = report}));
  CHECK_REFUSED("same calls", Simulation({shift, call("report", report, {.reads = {u}})}, grid).run(2));
  CHECK_REFUSED("rank 0 has reached 'save_checkpoint', but rank 1",
                rank_in() == 0 ? io::save_checkpoint("unwritten.h5", sim) : sim.run(1));
  CHECK_REFUSED("rank 3 has reached a Simulation's constructor",
                rank_in() == 3 ? void(Simulation(shift, grid)) : sim.run(1));
}

BOOST_AUTO_TEST_CASE(a_failure_reaches_ranks_that_exchange_nothing) {
  const Field u("u", 1);
  const auto stumble = [](Simulation& /*sim*/) {
    if (rank_in() == 1) throw Error("the pump is dry");
  };
  Simulation sim({u() = u() + 1, call("pump", stumble, {})}, mpi::distribute(Grid({8}), MPI_COMM_WORLD));
  CHECK_REFUSED("the pump is dry", sim.run(1'000'000'000));
  BOOST_TEST(sim.step() == 0);
}

BOOST_AUTO_TEST_CASE(a_failure_on_one_rank_ends_the_run_on_all) {
  const Field u("u", 2), next("next", 2);
  const auto stumble = [](Simulation& sim) {
    if (rank_in() == 2 && sim.step() == 5) throw Error("the pump is dry");
  };
  Simulation sim(
      {fill_ghosts(u, Periodic{}), next() = u(0, 1) + u(1, 0), swap_buffers(u, next), call("pump", stumble, {})},
      mpi::distribute(Grid({400, 400}), MPI_COMM_WORLD));
  CHECK_REFUSED(rank_in() == 2 ? "the pump is dry" : "rank 2 failed: the pump is dry", sim.run(1'000'000));
  check_on_ranks(heat_trial());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
