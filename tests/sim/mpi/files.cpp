#include <filesystem>
#include <fstream>
#include <weft/io.hpp>

#include "tests/sim/io/scratch_folder.hpp"
#include "tests/sim/mpi/workloads.hpp"

namespace weft::test {

// Each rank has a folder of its own, and only that of the first is used for a shared grid.
BOOST_FIXTURE_TEST_SUITE(files, ScratchFolder)

BOOST_AUTO_TEST_CASE(a_run_restarts_on_another_number_of_ranks) {
  for (const Trial& trial : {heat_trial(), lbm_in_place_trial()}) {
    MPI_Comm three = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in() < 3 ? 0 : MPI_UNDEFINED, 0, &three);
    Simulation alone(trial.program, Grid(trial.shape));
    Simulation first(trial.program, mpi::distribute(Grid(trial.shape), MPI_COMM_WORLD));
    trial.run(alone);
    trial.run(first);
    io::save_checkpoint(path("state.h5"), first);
    if (three == MPI_COMM_NULL) continue;
    Simulation second(trial.program, mpi::distribute(Grid(trial.shape), three));
    io::load_checkpoint(path("state.h5"), second);
    alone.run(2);
    second.run(2);
    BOOST_TEST(has_same_bits(second, alone));
  }
}

BOOST_AUTO_TEST_CASE(files_do_not_depend_on_the_split) {
  const Trial trial = lbm_trial();
  Simulation alone(trial.program, Grid(trial.shape));
  Simulation shared(trial.program, mpi::distribute(Grid(trial.shape), MPI_COMM_WORLD));
  const Field f = alone.fields().front();
  for (const auto& [sim, name] : {std::pair(&alone, path("alone")), {&shared, path("shared")}}) {
    fill_randomly(*sim, f);
    io::save_npy(name + ".npy", *sim, f);
    io::save_frame(name + ".pvd", *sim);
    io::save_png(name + ".png", *sim, f, {.across = 2});
  }
  for (const std::string end : {".npy", "_000000.vti", ".png"}) {
    BOOST_CHECK(rank_in() > 0 ? !std::filesystem::exists(path("shared" + end))
                              : read("shared" + end) == read("alone" + end));
  }
  shared.fill(f, 0);
  io::load_npy(path("alone.npy"), shared, f);
  BOOST_TEST(has_same_bits(shared, alone));
}

BOOST_AUTO_TEST_CASE(all_ranks_learn_why_a_file_is_refused) {
  const Field u("u", 2);
  Simulation sim({u() = u() + 1}, mpi::distribute(Grid({300, 300}), MPI_COMM_WORLD));
  CHECK_REFUSED("No such file", io::save_checkpoint(path("missing/state.h5"), sim));
  io::save_checkpoint(path("state.h5"), sim);
  sim.run(1);
  if (rank_in() == 0) std::fstream(path("state.h5")).seekp(300'000).put('x');
  CHECK_REFUSED("values of field 'u'", io::load_checkpoint(path("state.h5"), sim));
  BOOST_TEST(sim.min(u()) == 1);
}

BOOST_AUTO_TEST_CASE(ranks_that_save_different_things_are_refused) {
  const Field u("u", 2), v("v", 2);
  const Grid grid = mpi::distribute(Grid({8, 8}), MPI_COMM_WORLD);
  Simulation sim({u() = v()}, grid), other({u() = 1}, grid);
  const bool is_odd = rank_in() == 3;
  const std::string cause = "ranks 0 and 3 give different fields or options";
  CHECK_REFUSED(cause, io::save_npy(path("u.npy"), sim, is_odd ? v : u));
  CHECK_REFUSED(cause, io::save_frame(path("u.pvd"), sim, is_odd ? std::vector{u} : std::vector{u, v}));
  CHECK_REFUSED(cause, io::save_png(path("u.png"), sim, u, {.across = is_odd ? 1 : 0, .up = is_odd ? 0 : 1}));
  CHECK_REFUSED(cause, io::save_checkpoint(path("u.h5"), is_odd ? other : sim));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
