// Lesson 10: Gradients. Weft sees the whole step, so it can derive the adjoint: one run backward gives the derivative
// of a result by every value that the forward run started from. Here that finds the start of a flow from its end.
#include <weft/weft.hpp>

#include <cmath>
#include <iostream>
#include <numbers>

#include "checks.hpp"

using namespace weft;

int main() {
  constexpr int n = 128, steps = 100;

  // Burgers' equation around a ring. Nothing in the Program is written for the gradient.
  const Field u("u", 1), next("next", 1), flux = Field::temporary("flux", 1);
  const Symbol viscosity("viscosity");
  const Program burgers{
      fill_ghosts(u, Periodic{}),
      flux() = 0.1 * (u() * u() + u(1) * u(1)) - viscosity * (u(1) - u()),
      next() = u() - (flux() - flux(-1)),
      swap_buffers(u, next),
  };

  // Fields that only the objective uses get arrays of your own.
  const Field observed("observed", 1), guess("guess", 1), slope("slope", 1);
  Simulation sim(
      burgers, Grid({n}),
      {.device = default_device(), .arrays = {{observed, Array({n})}, {guess, Array({n})}, {slope, Array({n})}}});
  const Expr truth = 0.2 * sin(2 * std::numbers::pi / n * coord(0)), misfit = pow(u() - observed(), 2) / 2;
  sim.set(viscosity, 0.2);
  sim.fill(u, truth);
  sim.run(steps);
  sim.fill(observed, u());

  // `differentiate` runs the steps, takes `sim.sum(misfit)`, and goes back. What the limit cannot hold is computed
  // again.
  sim.fill(u, 0.5 * truth);
  const Gradients first =
      differentiate(sim, steps, misfit, {.fields = {u}, .symbols = {viscosity}, .memory_limit = 10'000});
  std::cout << "The gradient kept " << first.kept_bytes() << " bytes, and ran " << first.forward_steps()
            << " steps forward. Its reverse step is a plan like any other:\n\n"
            << first.plan() << '\n';

  // A central difference costs two runs for each number. The gradient has all 129 at once.
  const auto misfit_with = [&](double value) {
    sim.set(viscosity, value);
    sim.fill(u, 0.5 * truth);
    sim.run(steps);
    return sim.sum(misfit);
  };
  Checks checks;
  const double difference = (misfit_with(0.2 + 1e-5) - misfit_with(0.2 - 1e-5)) / 2e-5;
  checks.below("error of the slope by the viscosity", std::abs(first.get<double>(viscosity) / difference - 1), 1e-7);

  // For many gradients, an Adjoint plans and compiles once. This is steepest descent from a fluid at rest.
  sim.set(viscosity, 0.2);
  Adjoint adjoint(sim, steps, misfit, {.fields = {u}});
  for (int iteration = 0; iteration < 30; ++iteration) {
    sim.fill(u, guess());
    sim.array(slope).copy_from(adjoint.run().array(u));
    sim.fill(guess, guess() - 0.8 * slope());
  }
  checks.below("error of the start that was found", sim.max(abs(guess() - truth)), 0.002);
  return checks.verdict();
}
