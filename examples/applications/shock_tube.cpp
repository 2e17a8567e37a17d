// Sod's shock tube: Euler's equations by finite volumes, with fifth-order WENO reconstruction, the HLL flux and a
// third-order Runge-Kutta method. The result is compared with the exact solution. The picture shows the density, with
// time running upwards: the rarefaction fan, the contact and the shock.
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <array>
#include <cmath>
#include <vector>

#include "../checks.hpp"
#include "command_line.hpp"

using namespace weft;

namespace {

constexpr double kappa = 1.4;  // the ratio of specific heats
constexpr double end_time = 0.2;
constexpr double left_density = 1, left_pressure = 1, right_density = 0.125, right_pressure = 0.1;

struct Gas {
  Expr density, velocity, pressure;

  [[nodiscard]] Expr sound_speed() const { return sqrt(kappa * pressure / density); }
  [[nodiscard]] Expr energy() const { return pressure / (kappa - 1) + density * velocity * velocity / 2; }
  [[nodiscard]] std::array<Expr, 3> conserved() const { return {density, density * velocity, energy()}; }
  [[nodiscard]] std::array<Expr, 3> flux() const {
    return {density * velocity, density * velocity * velocity + pressure, (energy() + pressure) * velocity};
  }
};

Gas gas_of(const Field& q) {
  const Expr velocity = q()[1] / q()[0];
  return {q()[0], velocity, (kappa - 1) * (q()[2] - q()[1] * velocity / 2)};
}

Expr squared(const Expr& value) { return value * value; }

// The value on the face between the cells c and d, from the side of c: three parabolas, each weighted by how smooth it
// is.
Expr weno(const Expr& a, const Expr& b, const Expr& c, const Expr& d, const Expr& e) {
  const auto weight = [](double ideal, const Expr& curvature, const Expr& slope) {
    return ideal / squared(1e-6 + 13.0 / 12 * squared(curvature) + squared(slope) / 4);
  };
  const Expr first = weight(0.1, a - 2 * b + c, a - 4 * b + 3 * c);
  const Expr second = weight(0.6, b - 2 * c + d, b - d);
  const Expr third = weight(0.3, c - 2 * d + e, 3 * c - 4 * d + e);
  return (first * (2 * a - 7 * b + 11 * c) + second * (5 * c - b + 2 * d) + third * (2 * c + 5 * d - e)) /
         (6 * (first + second + third));
}

// The flux through each cell's upper face.
Statement hll_flux(const Field& flux, const Field& q) {
  const auto from_below = [&](int k) { return weno(q(-2)[k], q(-1)[k], q(0)[k], q(1)[k], q(2)[k]); };
  const auto from_above = [&](int k) { return weno(q(3)[k], q(2)[k], q(1)[k], q(0)[k], q(-1)[k]); };
  const Gas left{from_below(0), from_below(1), from_below(2)}, right{from_above(0), from_above(1), from_above(2)};
  const Expr slow = min(0, min(left.velocity - left.sound_speed(), right.velocity - right.sound_speed()));
  const Expr fast = max(0, max(left.velocity + left.sound_speed(), right.velocity + right.sound_speed()));
  const auto through_face = [&](int k) {
    const Expr jump = right.conserved()[k] - left.conserved()[k];
    return flux()[k] = (fast * left.flux()[k] - slow * right.flux()[k] + slow * fast * jump) / (fast - slow);
  };
  return stage({through_face(0), through_face(1), through_face(2)}, {.name = "flux"});
}

// The exact solution, which needs the pressure between the rarefaction and the shock.
Gas exact_solution(const Expr& x) {
  const double left_sound = std::sqrt(kappa * left_pressure / left_density), mu = (kappa - 1) / (kappa + 1);
  const auto sound_in_fan = [&](double p) {
    return left_sound * std::pow(p / left_pressure, (kappa - 1) / (2 * kappa));
  };
  const auto behind_fan = [&](double p) { return 2 / (kappa - 1) * (left_sound - sound_in_fan(p)); };
  const auto behind_shock = [&](double p) {
    return (p - right_pressure) * std::sqrt((1 - mu) / (right_density * (p + mu * right_pressure)));
  };
  double low = right_pressure, high = left_pressure;
  while (high - low > 1e-14) {
    const double middle = (low + high) / 2;
    (behind_fan(middle) > behind_shock(middle) ? low : high) = middle;
  }
  const double pressure = low, velocity = behind_fan(pressure);
  const double shocked = right_density * (pressure + mu * right_pressure) / (right_pressure + mu * pressure);
  const double shock_speed = velocity * shocked / (shocked - right_density);

  // Left of the contact the gas expands without a change of entropy.
  const Expr ray = (x - 0.5) / end_time;
  const Expr u = clamp((1 - mu) * (left_sound + ray), 0, velocity);
  const Expr expansion = pow(1 - (kappa - 1) / 2 * u / left_sound, 2 / (kappa - 1));
  return {where(ray < velocity, left_density * expansion, where(ray < shock_speed, shocked, right_density)),
          where(ray < shock_speed, u, 0),
          where(ray < shock_speed, left_pressure * pow(expansion, kappa), right_pressure)};
}

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command = read_command_line(argc, argv, {.usual = 400, .least = 100, .most = 20'000});
  const int n = command.cells;
  constexpr int rows = 200;
  const double h = 1.0 / n;

  const FieldOptions three{.components = {3}};
  const Field q("q", 1, three), trial("trial", 1, three), history("history", 2, {.shape = {n, rows}});
  const Field primitive = Field::temporary("primitive", 1, three), flux = Field::temporary("flux", 1, three);
  const Symbol time("time"), dt("dt"), fastest("fastest");

  // result = share * q + (1 - share) * (an Euler step from `from`)
  const auto runge_kutta_stage = [&](const Field& result, const Field& from, double share) {
    const auto [density, velocity, pressure] = gas_of(from);
    const auto update = [&](int k) {
      return result()[k] = share * q()[k] + (1 - share) * (from()[k] - dt / h * (flux()[k] - flux(-1)[k]));
    };
    return Program{
        fill_ghosts(from, Neumann{0}),
        stage({primitive()[0] = density, primitive()[1] = velocity, primitive()[2] = pressure}),
        hll_flux(flux, primitive),
        stage({update(0), update(1), update(2)}),
    };
  };

  // One step of the Simulation is a row of the picture, and takes as many time steps as stability asks for.
  const Gas gas = gas_of(q);
  const Expr row_time = (time_step() + 1) * (end_time / rows);
  const Program one_row{
      repeat_until(time >= row_time - 1e-12, n,
                   {
                       set_max(fastest, abs(gas.velocity) + gas.sound_speed()),
                       set_scalar(dt, min(0.5 * h / fastest, row_time - time)),
                       runge_kutta_stage(trial, q, 0),
                       runge_kutta_stage(trial, trial, 3.0 / 4),
                       runge_kutta_stage(q, trial, 1.0 / 3),
                       set_scalar(time, time + dt),
                   }),
      history.at(coord(0), time_step()) = gas.density,
  };

  Simulation tube(one_row, Grid({n}), {.device = default_device()});
  command.show_plan(tube);
  const Expr x = (coord(0) + 0.5) * h;
  const Gas start{where(x < 0.5, left_density, right_density), 0, where(x < 0.5, left_pressure, right_pressure)};
  for (int k = 0; k < 3; ++k) tube.fill(q()[k], start.conserved()[k]);
  tube.set(time, 0.0);
  const double mass = tube.sum(gas.density);
  tube.run(rows);
  io::save_png("shock_tube.png", tube, history);

  // Any scheme smears a jump over a few cells, so the mean error is of the order of h.
  Checks checks;
  const Gas exact = exact_solution(x);
  checks.below("mean error of the density", h * tube.sum(abs(gas.density - exact.density)), 0.8 * h);
  checks.below("mean error of the velocity", h * tube.sum(abs(gas.velocity - exact.velocity)), 1.5 * h);
  checks.below("mean error of the pressure", h * tube.sum(abs(gas.pressure - exact.pressure)), 0.6 * h);
  checks.below("relative change of the mass", std::abs(tube.sum(gas.density) / mass - 1), 1e-10);
  return checks.verdict();
}
