#include <string>
#include <weft/io.hpp>
#include <weft/mpi.hpp>

#include "expect.hpp"

using namespace weft;

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const Field u("u", 2), next("next", 2);
  const Program shift{fill_ghosts(u, Periodic{}), next() = u(0, 1), swap_buffers(u, next)};
  Simulation sim(shift, mpi::distribute(Grid({4, 10}), MPI_COMM_WORLD));
  sim.fill(u, coord(1));
  sim.run(3);
  io::save_checkpoint(argv[1], sim);
  sim.run(1);
  io::load_checkpoint(argv[1], sim);
  EXPECT(sim.max(abs(u() - (coord(1) + 3) % 10)) == 0);

  std::string message = "rank 1 failed: it has called MPI_Finalize";
  if (sim.grid().part().lower[1] == 0) {
    try {
      sim.run(1);
      message.clear();
    } catch (const Error& error) {
      message = error.what();
    }
  }
  EXPECT(message == "rank 1 failed: it has called MPI_Finalize");
  MPI_Finalize();
}
