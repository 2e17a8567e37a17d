// A dam breaks in a channel: the shallow-water equations in array code, by finite volumes with limited slopes,
// Rusanov's flux and Heun's method. One compiled loop runs until the end time, with a time step that it finds itself.
// The result is compared with Stoker's exact solution: a rarefaction runs upstream, and a bore downstream.
#include <weft/weft.hpp>

#include <array>
#include <cmath>
#include <iostream>

#include "../checks.hpp"
#include "command_line.hpp"

using namespace weft;

namespace {

constexpr double gravity = 9.81, upstream_depth = 2, downstream_depth = 0.5, end_time = 0.08;
constexpr int channel_width = 16;  // cells

using Water = std::array<Tensor, 3>;  // the depth, and the discharges along x and y

struct Flow {
  Water water;
  Tensor time;
};

Tensor cut(const Tensor& a, int axis, const Slice& slice) { return axis == 0 ? a[slice] : a[{Slice{}, slice}]; }

// A wall mirrors the water, and turns the discharge through it round.
Tensor with_walls(const Tensor& a, int axis, double sign) {
  return concatenate({sign * cut(a, axis, {1, {}, -1}), a, sign * cut(a, axis, {-1, -3, -1})}, axis);
}

Tensor minmod(const Tensor& a, const Tensor& b) { return where(a * b <= 0, 0, where(abs(a) < abs(b), a, b)); }

Tensor signal_speed(const Water& w, int axis) { return abs(w[1 + axis] / w[0]) + sqrt(gravity * w[0]); }

Tensor flux_of(const Water& w, int axis, int k) {
  const Tensor carried = w[k] * (w[1 + axis] / w[0]);
  return k == 1 + axis ? carried + gravity / 2 * w[0] * w[0] : carried;
}

// What leaves each cell through its two faces along the axis.
Water outflow(const Water& water, int axis) {
  const Slice lower{{}, -1}, upper{1};
  Water left, right, net;
  for (int k = 0; k < 3; ++k) {
    const Tensor padded = with_walls(water[k], axis, k == 1 + axis ? -1 : 1);
    const Tensor jumps = cut(padded, axis, upper) - cut(padded, axis, lower);
    const Tensor centre = cut(padded, axis, {1, -1}), slope = minmod(cut(jumps, axis, lower), cut(jumps, axis, upper));
    left[k] = cut(centre + slope / 2, axis, lower);
    right[k] = cut(centre - slope / 2, axis, upper);
  }
  const Tensor speed = maximum(signal_speed(left, axis), signal_speed(right, axis));
  for (int k = 0; k < 3; ++k) {
    const Tensor flux = (flux_of(left, axis, k) + flux_of(right, axis, k) - speed * (right[k] - left[k])) / 2;
    net[k] = cut(flux, axis, upper) - cut(flux, axis, lower);
  }
  return net;
}

Water euler_step(Water water, const Tensor& dt_over_h) {
  const Water x = outflow(water, 0), y = outflow(water, 1);
  for (int k = 0; k < 3; ++k) water[k] -= dt_over_h * (x[k] + y[k]);
  return water;
}

Flow heun_step(Flow flow, const Tensor& h) {
  const Tensor fastest = max(signal_speed(flow.water, 0) + signal_speed(flow.water, 1));
  const Tensor dt = minimum(0.5 * h / fastest, end_time - flow.time);
  const Water ahead = euler_step(euler_step(flow.water, dt / h), dt / h);
  for (int k = 0; k < 3; ++k) flow.water[k] = (flow.water[k] + ahead[k]) / 2;
  return {flow.water, flow.time + dt};
}

// The depth and the velocity, which need the depth between the rarefaction and the bore.
std::array<Tensor, 2> stokers_solution(const Tensor& x) {
  const double celerity = std::sqrt(gravity * upstream_depth);
  const auto behind_fan = [&](double depth) { return 2 * (celerity - std::sqrt(gravity * depth)); };
  const auto behind_bore = [](double depth) {
    return (depth - downstream_depth) * std::sqrt(gravity / 2 * (1 / depth + 1 / downstream_depth));
  };
  double low = downstream_depth, high = upstream_depth;
  while (high - low > 1e-14) {
    const double middle = (low + high) / 2;
    (behind_fan(middle) > behind_bore(middle) ? low : high) = middle;
  }
  const double bore_speed = low * behind_fan(low) / (low - downstream_depth);
  const Tensor ray = (x - 0.5) / end_time, velocity = clip(2 * (celerity + ray) / 3, 0, behind_fan(low));
  const Tensor depth = pow(celerity - velocity / 2, 2) / gravity;
  return {where(ray < bore_speed, depth, downstream_depth), where(ray < bore_speed, velocity, 0)};
}

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command = read_command_line(argc, argv, {.usual = 400, .least = 100, .most = 20'000});
  const int n = command.cells;
  const double h = 1.0 / n;

  const LazyContext context(default_device());
  const Tensor x = ((context.arange(n) + 0.5) * h)[{Slice{}, new_axis}], still = context.zeros({n, channel_width});
  const Flow start{{still + where(x < 0.5, upstream_depth, downstream_depth), still, still}, context.zeros({})};

  const auto run = context.compile(heun_step, {.arguments = {"depth", "discharge x", "discharge y", "time", "h"}})
                       .repeated_while([](const Flow& flow) { return flow.time < end_time - 1e-12; }, 10L * n);
  if (command.wants_plan) std::cout << run.plan(start, h);
  const auto [depth, along, across] = run(start, h).water;

  // Any scheme smears the bore over a few cells, so the mean error is of the order of h.
  const auto value_of = [&](const Tensor& number) { return context.freeze(number).read<double>()(); };
  const auto [exact_depth, exact_velocity] = stokers_solution(x);
  Checks checks;
  checks.below("mean error of the depth", value_of(mean(abs(depth - exact_depth))), 2 * h);
  checks.below("mean error of the velocity", value_of(mean(abs(along / depth - exact_velocity))), 6 * h);
  checks.below("largest discharge across the channel", value_of(max(abs(across))), 1e-12);
  checks.below("relative change of the volume", std::abs(value_of(sum(depth) / sum(start.water[0])) - 1), 1e-12);
  return checks.verdict();
}
