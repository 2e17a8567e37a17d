// These run on two ranks, on the GPUs that WEFT_DEVICE names.
#include <weft/io.hpp>

#include "tests/io/scratch_folder.hpp"
#include "tests/mpi/workloads.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(ranks_take_the_gpus_in_turn) {
  const Field u("u", 1);
  const Device first = default_device();
  for (const bool spread : {true, false}) {
    const Simulation sim({u() = 1}, mpi::distribute(Grid({8}), MPI_COMM_WORLD, {.spread_over_gpus = spread}),
                         {.device = first});
    BOOST_TEST(sim.device().number() ==
               (first.number() + (spread ? rank_in() : 0)) % detail::Gpu::count(first.target()));
  }
}

BOOST_AUTO_TEST_CASE(two_ranks_agree_with_one) { check_on_ranks(wave_trial()); }

BOOST_FIXTURE_TEST_CASE(a_run_on_gpus_restarts_on_the_host, ScratchFolder) {
  const Trial trial = heat_trial();
  const Grid grid = mpi::distribute(Grid(trial.shape), MPI_COMM_WORLD);
  Simulation alone(trial.program, Grid(trial.shape)), on_gpus(trial.program, grid, {.device = default_device()}),
      on_host(trial.program, grid);
  trial.run(alone);
  trial.run(on_gpus);
  io::save_checkpoint(path("state.h5"), on_gpus);
  io::load_checkpoint(path("state.h5"), on_host);
  for (Simulation* sim : {&alone, &on_host}) sim->run(2);
  io::save_checkpoint(path("state.h5"), on_host);
  io::load_checkpoint(path("state.h5"), on_gpus);
  for (Simulation* sim : {&alone, &on_gpus}) sim->run(2);
  BOOST_TEST(has_same_bits(on_gpus, alone));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
