#include "tools/bench/applications/weno_rk3/tensors.hpp"

#include <memory>

#include "tools/bench/applications/weno_rk3/cells.hpp"

namespace weft::bench::applications::weno_rk3 {
namespace {

using State = std::array<Tensor, 5>;

Gas<Tensor> gas_of(const State& q) { return {q[0], q[1], q[2], q[3], q[4]}; }

Tensor cut(const Tensor& a, int axis, const Slice& slice) {
  std::vector<Slice> slices(axis);
  slices.push_back(slice);
  return a[slices];
}

/// With three more layers at both ends of the axis.
Tensor extended(const Tensor& a, int axis, bool is_normal_velocity) {
  if (axis == 0) return pad(a, {3, 0, 0}, PadMode::Symmetric);
  if (axis == 1) return pad(a, {0, 3, 0}, PadMode::Wrap);
  if (!is_normal_velocity) return pad(a, {0, 0, 3}, PadMode::Symmetric);
  return concatenate({-cut(a, 2, {2, {}, -1}), a, -cut(a, 2, {-1, -4, -1})}, 2);
}

template <int Axis>
State outflow(const Gas<Tensor>& w) {
  Gas<Tensor> left, right;
  const std::int64_t faces = w[0].shape()[Axis] + 1;
  for (int c = 0; c < 5; ++c) {
    const Tensor wide = extended(w[c], Axis, c == 1 + Axis);
    const auto at = [&](int first) { return cut(wide, Axis, {first, first + faces}); };
    left[c] = weno(at(0), at(1), at(2), at(3), at(4));
    right[c] = weno(at(5), at(4), at(3), at(2), at(1));
  }
  const Gas<Tensor> flux = rusanov<Axis>(left, right, maximum(signal_along<Axis>(left), signal_along<Axis>(right)));
  State net;
  for (int c = 0; c < 5; ++c) net[c] = cut(flux[c], Axis, {1}) - cut(flux[c], Axis, {{}, -1});
  return net;
}

State runge_kutta(const State& first) {
  const Tensor ratio = cfl_number / weft::max(signal_speed(primitives_of(gas_of(first))));
  State q = first;
  for (int stage = 0; stage < 3; ++stage) {
    const Gas<Tensor> w = primitives_of(gas_of(q));
    const State x = outflow<0>(w), y = outflow<1>(w), z = outflow<2>(w);
    for (int c = 0; c < 5; ++c) {
      const Tensor euler = q[c] - ratio * (x[c] + y[c] + z[c]);
      q[c] = stage == 0 ? euler : kept_in(stage) * first[c] + (1 - kept_in(stage)) * euler;
    }
  }
  return q;
}

}  // namespace

Solver<double> array_code(const Problem<double>& problem, const LazyContext& context) {
  const auto q = std::make_shared<State>();
  for (int c = 0; c < 5; ++c) (*q)[c] = context.thaw(component_of(problem.arrays.at("q"), c));
  const auto step = context.compile(runge_kutta);
  const auto run = [=](int steps) {
    for (int number = 0; number < steps; ++number) *q = step(*q);
  };
  const auto read = [=](const std::string&, Dense<double>& into) {
    for (int c = 0; c < 5; ++c) context.freeze((*q)[c]).copy_to(component_of(into, c));
  };
  return {run, read};
}

}  // namespace weft::bench::applications::weno_rk3
