#include <filesystem>
#include <weft/io.hpp>

#include "tests/sim/io/scratch_folder.hpp"
#include "tests/sim/mpi/workloads.hpp"

namespace {

int living_communicators = 0;

}  // namespace

// MPI's profiling interface lets a program stand between a library and MPI.
int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  ++living_communicators;
  return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Comm_free(MPI_Comm* comm) {
  --living_communicators;
  return PMPI_Comm_free(comm);
}

namespace weft::test {

BOOST_AUTO_TEST_SUITE(refusals)

BOOST_AUTO_TEST_CASE(failures_leave_no_communicator_and_no_message_behind) {
  const Field u("u", 2), next("next", 2);
  int failing = 0;
  const auto stumble = [&](Simulation& sim) {
    if (rank_in() == failing % 4 && sim.step() == failing % 3) throw Error("the pump is dry");
  };
  const Symbol total("total");
  const Program summing{call("pump", stumble, {}), set_sum(total, u())};
  const Program shifting{call("pump", stumble, {}), fill_ghosts(u, Periodic{}), next() = u(0, 1) + u(1, 0),
                         swap_buffers(u, next)};
  const Grid grid = mpi::distribute(Grid({4000, 8}), MPI_COMM_WORLD, {.ranks = {1, 4}});
  const int before = living_communicators;
  for (; failing < 12; ++failing) {
    CHECK_REFUSED("the pump is dry",
                  Simulation(failing < 6 ? summing : shifting, grid, {.jit = interpreter_jit()}).run(9));
  }
  BOOST_TEST(living_communicators == before);
  check_on_ranks(heat_trial());
}

BOOST_AUTO_TEST_CASE(a_failure_ends_messages_that_lie_in_the_arrays) {
  const Field u("u", 2);
  const auto stumble = [](Simulation& sim) {
    if (rank_in() == 2 && sim.step() == 1) throw Error("the pump is dry");
  };
  // A reduction overlaps no exchange, so nothing is packed.
  const Program step{u() += 1, call("pump", stumble, {}), fill_ghosts(u, Periodic{}),
                     set_sum(Symbol("total"), u(0, 1) + u(0, -1))};
  const Grid grid = mpi::distribute(Grid({20000, 4}), MPI_COMM_WORLD, {.ranks = {1, 4}});
  CHECK_REFUSED("the pump is dry", Simulation(step, grid, {.jit = interpreter_jit()}).run(3));
  check_on_ranks(heat_trial());
}

BOOST_AUTO_TEST_CASE(a_step_that_is_refused_ahead_lets_a_slow_rank_finish_the_one_before) {
  const Field u("u", 2), traces("traces", 2, {.shape = {3, 2}});
  const Program shot{u() += 1, receivers(traces, {{1, 0}, {1, 7}}, u())};
  // Only the last rank has cells of the source, so only it learns that the wavelet has run out.
  const Field wavelet("wavelet", 1, {.shape = {2}});
  const Program fed{shot, point_source(u(), {{1, 7}}, wavelet.at(time_step()))};
  for (const Program& program : {shot, fed}) {
    Simulation alone(program, Grid({400, 8}), {.jit = interpreter_jit()});
    Simulation shared(program, mpi::distribute(Grid({400, 8}), MPI_COMM_WORLD, {.ranks = {1, 4}}),
                      {.jit = interpreter_jit()});
    for (Simulation* sim : {&alone, &shared}) {
      CHECK_REFUSED("cannot run", sim->run(9));
      CHECK_REFUSED("cannot run", sim->run(1));  // and not that a step has ended halfway
    }
    BOOST_TEST(has_same_bits(shared, alone));
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(files)

BOOST_FIXTURE_TEST_CASE(all_ranks_learn_that_a_series_is_another_runs, ScratchFolder) {
  const Field u("u", 2);
  const Grid grid = mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD);
  Simulation sim({u() += 1}, grid), other({u() += 1}, grid);
  for (const double time : {2, 1}) io::save_frame(path("u.pvd"), sim, {}, {.time = time});
  CHECK_REFUSED("another run is writing", io::save_frame(path("u.pvd"), other));
  BOOST_TEST(std::filesystem::exists(path("u_000001.pvti")) == (rank_in() == 0));
}

BOOST_FIXTURE_TEST_CASE(a_call_declares_only_the_fields_of_its_frame, ScratchFolder) {
  const Field u("u", 2), coarse("coarse", 2, {.shape = {4, 4}});
  const auto save = [&](Simulation& now) { io::save_frame(path("u.pvd"), now); };
  Simulation({u() += 1, coarse() += 1, call("save", save, {.reads = {u}})},
             mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD), {.jit = interpreter_jit()})
      .run(2);
  BOOST_TEST(std::filesystem::exists(path("u_000001.pvti")) == (rank_in() == 0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
