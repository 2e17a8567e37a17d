#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::shallow_water {

constexpr double gravity = 1, dt_over_h = 0.25;

// Classical Runge-Kutta: a stage's share in the step, and how far it leads the next stage's state.
WEFT_CELL double share_of(int stage) { return dt_over_h / (stage == 0 || stage == 3 ? 6 : 3); }
WEFT_CELL double lead_of(int stage) { return stage == 2 ? dt_over_h : dt_over_h / 2; }

/// What a cell offers a face: its depth, its momenta through and along the face, its velocity through it, and the speed
/// of its waves.
template <typename T>
struct Side {
  T depth, through, along, velocity, celerity;

  WEFT_CELL T signal() const { return abs(velocity) + celerity; }
};

template <typename T>
WEFT_CELL Side<T> side_of(const T& depth, const T& through, const T& along) {
  return {depth, through, along, through / depth, sqrt(gravity * depth)};
}

/// The fluxes of the depth, and of the momenta through and along the face. `fastest` is the larger signal.
template <typename T>
WEFT_CELL Values<T, 3> rusanov(const Side<T>& l, const Side<T>& r, const T& fastest) {
  const T pressure = 0.5 * gravity * (l.depth * l.depth + r.depth * r.depth);
  return {0.5 * (l.through + r.through - fastest * (r.depth - l.depth)),
          0.5 * (l.through * l.velocity + r.through * r.velocity + pressure - fastest * (r.through - l.through)),
          0.5 * (l.along * l.velocity + r.along * r.velocity - fastest * (r.along - l.along))};
}

/// In the order of the components: depth, momentum along x, momentum along y.
template <int Axis, typename T>
WEFT_CELL Values<T, 3> flux_between(const Side<T>& l, const Side<T>& r) {
  const Values<T, 3> flux = rusanov(l, r, max(l.signal(), r.signal()));
  return {flux[0], flux[1 + Axis], flux[2 - Axis]};
}

/// A Runge-Kutta stage adds its share of the tendency at `from` to a running sum.
struct Stage {
  double* sum;
  double* next;  ///< the next stage's state; null in the last stage
  const double *from, *old_sum, *first, *slope_x, *slope_y;
  double share, lead;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k);
    const Values<double, 3> x = outflow<0>(mesh, c), y = outflow<1>(mesh, c);
    const Values<double, 3> pull{0, gravity * from[c] * slope_x[c], gravity * from[c] * slope_y[c]};
    Values<double, 3> sums, states;
    WEFT_UNROLL
    for (int n = 0; n < 3; ++n) {
      const double tendency = -(x[n] + y[n]) - pull[n];
      sums[n] = old_sum[n * mesh.component + c] + share * tendency;
      states[n] = next == nullptr ? 0 : first[n * mesh.component + c] + lead * tendency;
    }
    WEFT_UNROLL
    for (int n = 0; n < 3; ++n) {
      sum[n * mesh.component + c] = sums[n];
      if (next != nullptr) next[n * mesh.component + c] = states[n];
    }
  }

  template <int Axis>
  WEFT_CELL Side<double> side_at(const Mesh& mesh, Offset c) const {
    return side_of(from[c], from[(1 + Axis) * mesh.component + c], from[(2 - Axis) * mesh.component + c]);
  }

  template <int Axis>
  WEFT_CELL Values<double, 3> outflow(const Mesh& mesh, Offset c) const {
    const Side<double> here = side_at<Axis>(mesh, c);
    const Values<double, 3> in = flux_between<Axis>(side_at<Axis>(mesh, c - mesh.stride(Axis)), here);
    const Values<double, 3> out = flux_between<Axis>(here, side_at<Axis>(mesh, c + mesh.stride(Axis)));
    return {out[0] - in[0], out[1] - in[1], out[2] - in[2]};
  }
};

}  // namespace weft::bench::applications::shallow_water
