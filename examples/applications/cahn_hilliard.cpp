// Phase separation by the Cahn-Hilliard equation: c_t = laplacian(mu), with mu = c^3 - c - laplacian(c). A noisy
// mixture splits into the phases c = -1 and c = 1. All the while it must keep its mass, and lose free energy.
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>
#include <vector>

#include "../checks.hpp"
#include "command_line.hpp"

using namespace weft;

int main(int argc, char** argv) {
  const CommandLine command = read_command_line(argc, argv, {.usual = 256, .least = 64, .most = 8192});
  const int n = command.cells;
  constexpr double dt = 0.02;  // stable up to 0.025

  // The chemical potential is a temporary. Weft decides whether to store it, and gives `c` the two layers of ghosts
  // that the two stages need together.
  const Field c("c", 2), next("next", 2), mu = Field::temporary("mu", 2);
  const Program step{
      fill_ghosts(c, Periodic{}),
      mu() = c() * c() * c() - c() - laplacian(c(), 2),
      next() = c() + dt * laplacian(mu(), 2),
      swap_buffers(c, next),
  };
  Simulation mixture(step, Grid({n, n}), {.device = default_device()});
  command.show_plan(mixture);

  // The noise depends on the seed and the cell alone, so every device starts from the same mixture.
  mixture.fill(c, -0.1 + 0.2 * (Random(2, /*seed=*/7, /*step=*/0).uniform() - 0.5));

  const auto mean = [&](const Expr& value) { return mixture.sum(value) / n / n; };
  const auto free_energy = [&] {
    mixture.apply({fill_ghosts(c, Periodic{})});
    const Expr well = c() * c() - 1, dx = c(1, 0) - c(), dy = c(0, 1) - c();
    return mean(well * well / 4 + (dx * dx + dy * dy) / 2);
  };

  const double mass = mean(c());
  double energy = free_energy();
  bool keeps_mass = true, loses_energy = true;
  std::puts("  time           mass  free energy");
  const auto observe = [&](Simulation& now) {
    const double new_mass = mean(c()), new_energy = free_energy();
    std::printf("%6.0f  %13.10f  %11.6f\n", now.step() * dt, new_mass, new_energy);
    keeps_mass = keeps_mass && std::abs(new_mass - mass) < 1e-13;
    loses_energy = loses_energy && new_energy < energy;
    energy = new_energy;
  };
  mixture.run(10'000, {.every = 500, .callback = observe});
  io::save_png("cahn_hilliard.png", mixture, c);

  Checks checks;
  checks.that("the mass stays within 1e-13", keeps_mass);
  checks.that("the free energy falls from each line to the next", loses_energy);
  checks.below("distance of the richest cell from c = 1", std::abs(mixture.max(c()) - 1), 0.1);
  checks.below("distance of the poorest cell from c = -1", std::abs(mixture.min(c()) + 1), 0.1);
  return checks.verdict();
}
