#include "tools/bench/applications/shallow_water/tensors.hpp"

#include <memory>

#include "tools/bench/applications/shallow_water/cells.hpp"

namespace weft::bench::applications::shallow_water {
namespace {

/// Depth, momentum along x, momentum along y.
using Water = std::array<Tensor, 3>;

/// Of the depth, and of the momenta through and along the faces of an axis. The arguments are padded along it.
Water outflow(const Tensor& depth, const Tensor& through, const Tensor& along, int axis) {
  const auto cut = [axis](const Tensor& a, const Slice& slice) { return axis == 0 ? a[slice] : a[{Slice{}, slice}]; };
  const Slice lower{{}, -1}, upper{1};
  const Side<Tensor> all = side_of(depth, through, along);
  const auto side = [&](const Slice& s) {
    return Side<Tensor>{cut(depth, s), cut(through, s), cut(along, s), cut(all.velocity, s), cut(all.celerity, s)};
  };
  const Side<Tensor> left = side(lower), right = side(upper);
  const Values<Tensor, 3> flux = rusanov(left, right, maximum(left.signal(), right.signal()));
  const auto net = [&](int c) { return cut(flux[c], upper) - cut(flux[c], lower); };
  return {net(0), net(1), net(2)};
}

Water tendency(const Water& water, const Tensor& slope_x, const Tensor& slope_y) {
  const auto& [h, hu, hv] = water;
  const auto wall = [](const Tensor& a) { return pad(a, {1, 0}, PadMode::Edge); };
  const auto wrap = [](const Tensor& a) { return pad(a, {0, 1}, PadMode::Wrap); };
  const Tensor reflected = concatenate({-hu[Slice{0, 1}], hu, -hu[Slice{-1}]}, 0);
  const Water x = outflow(wall(h), reflected, wall(hv), 0), y = outflow(wrap(h), wrap(hv), wrap(hu), 1);
  return {-(x[0] + y[0]), -(x[1] + y[2]) - gravity * h * slope_x, -(x[2] + y[1]) - gravity * h * slope_y};
}

Water runge_kutta(const Water& water, const Tensor& slope_x, const Tensor& slope_y, const Tensor& dt) {
  const auto add = [](const Water& a, const Tensor& factor, const Water& b) {
    return Water{a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]};
  };
  const Water k1 = tendency(water, slope_x, slope_y);
  const Water k2 = tendency(add(water, dt / 2, k1), slope_x, slope_y);
  const Water k3 = tendency(add(water, dt / 2, k2), slope_x, slope_y);
  const Water k4 = tendency(add(water, dt, k3), slope_x, slope_y);
  return add(add(add(add(water, dt / 6, k1), dt / 3, k2), dt / 3, k3), dt / 6, k4);
}

}  // namespace

Solver<double> array_code(const Problem<double>& problem, const LazyContext& context) {
  const auto thawed = [&](const char* name, int c) { return context.thaw(component_of(problem.arrays.at(name), c)); };
  const auto water = std::make_shared<Water>(Water{thawed("water", 0), thawed("water", 1), thawed("water", 2)});
  const Tensor slope_x = thawed("slope x", 0), slope_y = thawed("slope y", 0);
  const auto step = context.compile(runge_kutta);
  const auto run = [=](int steps) {
    for (int number = 0; number < steps; ++number) *water = step(*water, slope_x, slope_y, dt_over_h);
  };
  const auto read = [=](const std::string&, Dense<double>& into) {
    for (int c = 0; c < 3; ++c) context.freeze((*water)[c]).copy_to(component_of(into, c));
  };
  return {run, read};
}

}  // namespace weft::bench::applications::shallow_water
