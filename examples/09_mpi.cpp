// Lesson 9: MPI. Run it with `mpirun -n 4`, or any other number. The Program is the one that a single process would
// run. Only the grid changes, and Weft exchanges the ghosts that the statements read.
#include <weft/mpi.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>

#include "checks.hpp"

using namespace weft;

namespace {

int solve(bool reports) {
  constexpr int n = 256, steps = 200;
  constexpr double k = 6 * std::numbers::pi / n;
  const Field u("u", 2), next("next", 2);
  const Program heat{fill_ghosts(u, Periodic{}), next() = u() + 0.2 * laplacian(u(), 2), swap_buffers(u, next)};

  // Coordinates are those of the whole grid, so formulas need not know about ranks. All ranks make the same calls.
  const Expr pattern = sin(k * coord(0)) * cos(k * coord(1));
  const auto simulate = [&](const Grid& grid) {
    Simulation simulation(heat, grid, {.device = default_device()});
    simulation.fill(u, pattern);
    simulation.run(steps);
    return simulation;
  };
  Simulation shared = simulate(mpi::distribute(Grid({n, n}), MPI_COMM_WORLD));

  // Reductions cover the whole grid, and every rank gets the result.
  const double error = shared.max(abs(u() - std::pow(1 - 0.8 * (1 - std::cos(k)), steps) * pattern));

  // A rank's arrays hold its own part, at the same coordinates. We compare that with a run on this process alone.
  const Box part = shared.grid().part();
  const auto mine = shared.array(u).read<double>();
  const auto whole = simulate(Grid({n, n})).array(u).read<double>();
  int differences = 0;
  for (auto y = part.lower[1]; y < part.upper[1]; ++y) {
    for (auto x = part.lower[0]; x < part.upper[0]; ++x) differences += mine(x, y) != whole(x, y) ? 1 : 0;
  }
  MPI_Allreduce(MPI_IN_PLACE, &differences, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (!reports) return EXIT_SUCCESS;

  std::cout << "The first rank computes " << part << ".\n" << shared.plan() << '\n';
  Checks checks;
  checks.below("error", error, 1e-12);
  checks.that("every rank has the bits of a single process", differences == 0);
  return checks.verdict();
}

}  // namespace

int main(int argc, char** argv) {
  // Weft computes on several threads, and calls MPI from this one only.
  int granted = 0, rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int verdict = solve(rank == 0);
  MPI_Finalize();
  return verdict;
}
