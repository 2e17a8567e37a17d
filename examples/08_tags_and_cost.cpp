// Lesson 8: tags and cost. Once stages are fused, a profiler sees one anonymous kernel. Tag the terms of your
// equations, and Weft tells you what each of them costs, wherever it ends up.
#include <weft/weft.hpp>

#include <iostream>

#include "checks.hpp"

using namespace weft;

int main() {
  // A tag has a kind and a value, both of your choice. It covers all that leads to the tagged formula.
  const Tag advection{"term", "advection"}, diffusion{"term", "diffusion"}, reaction{"term", "reaction"};

  const Field u("u", 2), next("next", 2);
  const Expr rate = -upwind_derivative(u(), 0, 0.5, {.order = 3}).tagged(advection) +
                    laplacian(u(), 2, {.order = 8}).tagged(diffusion) + (u() * (1 - u())).tagged(reaction);
  const Program step{fill_ghosts(u, Periodic{}), next() = u() + 0.05 * rate, swap_buffers(u, next)};
  const Grid grid({512, 512});

  // Counting needs no run. Work that several terms need, such as loading u(), is listed as shared.
  const CostReport counted = attribute_cost(step, "term", grid);
  std::cout << "Counted, for one step:\n" << counted << '\n';

  Checks checks;
  checks.that("the reaction takes two operations in each cell", counted.exclusive(reaction).flops == 2 * 512 * 512);
  checks.that("diffusion is the dearest term", counted.exclusive(diffusion).flops > counted.exclusive(advection).flops);

  // A profiled run times each kernel. Where terms share one, its time is split by their counts, and marked with ~.
  Simulation simulation(step, grid, {.device = default_device()});
  simulation.fill(u, where(hypot(coord(0) - 256, coord(1) - 256) < 20, 0.5, 0.0));
  simulation.run();  // compiles
  const RunProfile profile = simulation.profile(100, "term");
  std::cout << "\nMeasured, for 100 steps:\n" << profile << '\n';

  checks.that("the run did the counted work", profile.cost.exclusive(reaction).flops == 100 * 2 * 512 * 512);
  checks.that("diffusion took time", profile.cost.exclusive(diffusion).seconds > 0);
  return checks.verdict();
}
