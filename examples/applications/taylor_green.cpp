// The Taylor-Green vortex: incompressible flow in a periodic square, which keeps its shape and fades as exp(-2 nu t).
// The grid is staggered: a cell holds the pressure at its centre, and each velocity component on its lower face across
// that axis. Each stage of the midpoint rule ends with a multigrid solve that makes the flow free of divergence.
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <vector>

#include "../checks.hpp"
#include "command_line.hpp"
#include "multigrid.hpp"

using namespace weft;

namespace {

constexpr double viscosity = 0.02;
constexpr double end_time = 2;

Expr exact_velocity(int axis, double h, double time) {
  const Expr along = coord(axis) * h, across = (coord(1 - axis) + 0.5) * h;
  return (axis == 0 ? 1 : -1) * std::exp(-2 * viscosity * time) * sin(along) * cos(across);
}

// Differences that lie half a cell up lead from faces to centres, and those half a cell down lead back.
DifferenceOptions up(double h) { return {.scheme = Difference::StaggeredForward, .spacing = h}; }
DifferenceOptions down(double h) { return {.scheme = Difference::StaggeredBackward, .spacing = h}; }

Expr divergence_of(const Field& v, double h) { return divergence({v()[0], v()[1]}, up(h)); }

// Viscosity and advection. The 0th derivative interpolates: to the cells' centres, or to their corners.
Expr acceleration(const Field& v, int axis, double h) {
  const int other = 1 - axis;
  const Expr at_centre = nth_derivative(v()[axis], axis, 0, up(h));
  const Expr shear = nth_derivative(v()[axis], other, 0, down(h)) * nth_derivative(v()[other], axis, 0, down(h));
  return viscosity * laplacian(v()[axis], 2, {.spacing = h}) - derivative(at_centre * at_centre, axis, down(h)) -
         derivative(shear, other, up(h));
}

struct Errors {
  double velocity, pressure, energy, divergence;
};

Errors simulate(int n, const CommandLine& command) {
  const double h = 2 * std::numbers::pi / n;
  const int steps = static_cast<int>(std::ceil(end_time / std::min(0.5 * h, 0.2 * h * h / viscosity)));
  const double dt = end_time / steps;

  const Field v("v", 2, {.components = {2}}), half("half", 2, {.components = {2}}),
      next("next", 2, {.components = {2}});
  const Field pressure("pressure", 2), source("source", 2);
  const Program solve_pressure = multigrid({pressure, source, n, h, Periodic{}}, 1e-7, Symbol("cycles", i32));

  // result = v + duration * (the acceleration of `slope` - the pressure gradient)
  const auto advance = [&](const Field& result, const Field& slope, double duration) {
    return Program{
        fill_ghosts(slope, Periodic{}),
        result()[0] = v()[0] + duration * acceleration(slope, 0, h),
        result()[1] = v()[1] + duration * acceleration(slope, 1, h),
        fill_ghosts(result, Periodic{}),
        source() = -divergence_of(result, h) / duration,
        solve_pressure,
        result()[0] -= duration * derivative(pressure(), 0, down(h)),
        result()[1] -= duration * derivative(pressure(), 1, down(h)),
    };
  };
  Simulation flow({advance(half, v, dt / 2), advance(next, half, dt), swap_buffers(v, next)}, Grid({n, n}),
                  {.device = default_device()});
  if (n == command.cells) command.show_plan(flow);
  for (const int axis : {0, 1}) flow.fill(v()[axis], exact_velocity(axis, h, 0));
  flow.run(steps);

  flow.apply({fill_ghosts(v, Periodic{}), source() = derivative(v()[1], 0, down(h)) - derivative(v()[0], 1, down(h))});
  if (n == command.cells) io::save_png("taylor_green.png", flow, source);  // now the vorticity

  // The pressure is that of the last step's midpoint, and is known only up to a constant.
  const Expr exact_pressure = std::exp(-4 * viscosity * (end_time - dt / 2)) *
                              (cos(2 * h * (coord(0) + 0.5)) + cos(2 * h * (coord(1) + 0.5))) / 4;
  const double mean_pressure = flow.sum(pressure()) / n / n;
  const double energy = flow.sum(v()[0] * v()[0] + v()[1] * v()[1]) / 2 / n / n;
  const double exact_energy = std::exp(-4 * viscosity * end_time) / 4;
  std::printf("%d x %d cells, %d steps: kinetic energy %.6f, exactly %.6f\n", n, n, steps, energy, exact_energy);
  return {.velocity = flow.max(hypot(v()[0] - exact_velocity(0, h, end_time), v()[1] - exact_velocity(1, h, end_time))),
          .pressure = flow.max(abs(pressure() - mean_pressure - exact_pressure)),
          .energy = std::abs(energy / exact_energy - 1),
          .divergence = flow.max(abs(divergence_of(v, h)))};
}

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command =
      read_command_line(argc, argv, {.usual = 64, .least = 64, .most = 1024, .powers_of_two = true});
  const Errors coarse = simulate(32, command), fine = simulate(command.cells, command);
  const double order = std::log(coarse.velocity / fine.velocity) / std::log(command.cells / 32.0);

  Checks checks;
  checks.below("relative error of the kinetic energy", fine.energy, 2e-4);
  checks.below("error of the velocity", fine.velocity, 1e-4);
  checks.below("error of the pressure", fine.pressure, 2e-3);
  checks.below("|order - 2| of the velocity", std::abs(order - 2), 0.1);
  checks.below("divergence", fine.divergence, 1e-8);
  return checks.verdict();
}
