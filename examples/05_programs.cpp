// Lesson 5: Programs. A single kernel cannot outrun memory. Give Weft the whole time step, boundaries included, and it
// can move fewer bytes: it joins stages, keeps temporaries out of memory, and takes several steps in one pass.
#include <weft/weft.hpp>

#include <chrono>
#include <cmath>
#include <iostream>
#include <numbers>

#include "checks.hpp"

using namespace weft;

int main() {
  constexpr int n = 2048, steps = 100;
  constexpr double k = 200 * std::numbers::pi / n;

  // Heat flows around a tube whose ends are insulated. Statements run one after another, each over the whole grid.
  const Field u("u", 2), next("next", 2), flux = Field::temporary("flux", 2, {.components = {2}});
  const Symbol alpha("alpha");
  const Program heat{
      fill_ghosts(u, Neumann{0}, both_faces(0)),
      fill_ghosts(u, Periodic{}, both_faces(1)),
      stage({flux()[0] = alpha * (u() - u(1, 0)), flux()[1] = alpha * (u() - u(0, 1))}),
      next() = u() + flux(-1, 0)[0] - flux()[0] + flux(0, -1)[1] - flux()[1],
      swap_buffers(u, next),
  };
  const Expr pattern = cos(k * (coord(0) + 0.5)) * sin(k * coord(1));

  // A Simulation plans the Program for a grid and a device, and allocates the arrays with the ghosts that they need.
  const auto simulate = [&](const char* name, const PlanOptions& plan) {
    Simulation simulation(heat, Grid({n, n}), {.device = default_device(), .plan = plan});
    simulation.set(alpha, 0.2);
    simulation.fill(u, pattern);
    simulation.run(steps / 2);  // the first run also compiles

    const auto start = std::chrono::steady_clock::now();
    simulation.run(steps / 2);
    const double peak = simulation.max(u());  // on a GPU, this waits for the steps
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::cout << name << ": peak " << peak << ", " << time.count() / (0.5 * steps) << " ms for each step\n";
    return simulation;
  };
  Simulation plain = simulate("As written", {.optimize = false});
  Simulation planned = simulate("As planned", {});

  // The plan says what runs, and gives the reason for each decision.
  std::cout << '\n' << planned.plan() << '\n';

  // `sum`, `min` and `max` reduce any formula. Each step multiplies the pattern by a factor that is known exactly.
  Checks checks;
  const double factor = 1 - 0.8 * (1 - std::cos(k));
  checks.below("error", planned.max(abs(u() - std::pow(factor, steps) * pattern)), 1e-12);

  // No plan changes a bit of a field. A Simulation also takes arrays that you already have.
  const Field other("other", 2);
  const Symbol differs("differs");
  Simulation compare({set_any(differs, u() != other())}, Grid({n, n}),
                     {.device = default_device(), .arrays = {{u, planned.array(u)}, {other, plain.array(u)}}});
  compare.run();
  checks.that("both plans give the same bits", !compare.get<bool>(differs));

  // Loops and scalars can be part of a Program too. `apply` runs one on the Simulation's arrays.
  const Symbol peak("peak");
  planned.apply({repeat_until(peak < 0.01, 20, {repeat(10, heat), set_max(peak, abs(u()))})});
  checks.below("peak after cooling further", planned.get<double>(peak), 0.01);
  return checks.verdict();
}
