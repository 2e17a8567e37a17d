#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::weno_rk3 {

constexpr double adiabatic_index = 1.4, cfl_number = 0.8;

/// Density, momentum and energy; or, as primitives, density, velocity and pressure.
template <typename T>
using Gas = Values<T, 5>;

/// How much of the step's first state a Runge-Kutta stage keeps.
WEFT_CELL double kept_in(int stage) { return stage == 0 ? 0 : stage == 1 ? 0.75 : 1.0 / 3; }

template <typename T>
WEFT_CELL Gas<T> primitives_of(const Gas<T>& q) {
  const T inverse = 1.0 / q[0], u = q[1] * inverse, v = q[2] * inverse, w = q[3] * inverse;
  return {q[0], u, v, w, (adiabatic_index - 1) * (q[4] - 0.5 * (q[1] * u + q[2] * v + q[3] * w))};
}

template <typename T>
WEFT_CELL T sound_speed(const Gas<T>& w) {
  return sqrt(adiabatic_index * w[4] / w[0]);
}

/// The sum of the fastest signals along the three axes.
template <typename T>
WEFT_CELL T signal_speed(const Gas<T>& w) {
  return abs(w[1]) + abs(w[2]) + abs(w[3]) + 3.0 * sound_speed(w);
}

/// The value on the face between c and d, by Jiang and Shu's weights, with one division.
template <typename T>
WEFT_CELL T weno(const T& a, const T& b, const T& c, const T& d, const T& e) {
  const T k0 = a - 2.0 * b + c, k1 = b - 2.0 * c + d, k2 = c - 2.0 * d + e;
  const T s0 = a - 4.0 * b + 3.0 * c, s1 = b - d, s2 = 3.0 * c - 4.0 * d + e;
  const T b0 = 1e-6 + 13.0 / 12 * (k0 * k0) + 0.25 * (s0 * s0);
  const T b1 = 1e-6 + 13.0 / 12 * (k1 * k1) + 0.25 * (s1 * s1);
  const T b2 = 1e-6 + 13.0 / 12 * (k2 * k2) + 0.25 * (s2 * s2);
  const T q0 = b0 * b0, q1 = b1 * b1, q2 = b2 * b2;
  const T w0 = q1 * q2, w1 = 6.0 * (q0 * q2), w2 = 3.0 * (q0 * q1);
  return (w0 * (2.0 * a - 7.0 * b + 11.0 * c) + w1 * (5.0 * c - b + 2.0 * d) + w2 * (2.0 * c + 5.0 * d - e)) /
         (6.0 * (w0 + w1 + w2));
}

template <typename T>
WEFT_CELL T energy_of(const Gas<T>& w) {
  return w[4] * (1 / (adiabatic_index - 1)) + 0.5 * w[0] * (w[1] * w[1] + w[2] * w[2] + w[3] * w[3]);
}

template <int Axis, typename T>
WEFT_CELL T signal_along(const Gas<T>& w) {
  return abs(w[1 + Axis]) + sound_speed(w);
}

/// The flux between the primitives on a face's left and right, given the faster of their signals.
template <int Axis, typename T>
WEFT_CELL Gas<T> rusanov(const Gas<T>& l, const Gas<T>& r, const T& fastest) {
  constexpr int normal = 1 + Axis;
  const T ul = l[normal] + fastest, ur = r[normal] - fastest, ml = l[0] * ul, mr = r[0] * ur;
  Gas<T> flux{0.5 * (ml + mr), 0.5 * (ml * l[1] + mr * r[1]), 0.5 * (ml * l[2] + mr * r[2]),
              0.5 * (ml * l[3] + mr * r[3]),
              0.5 * (energy_of(l) * ul + energy_of(r) * ur + l[4] * l[normal] + r[4] * r[normal])};
  flux[normal] = flux[normal] + 0.5 * (l[4] + r[4]);
  return flux;
}

template <int Axis, typename T>
WEFT_CELL Gas<T> rusanov(const Gas<T>& l, const Gas<T>& r) {
  return rusanov<Axis>(l, r, max(signal_along<Axis>(l), signal_along<Axis>(r)));
}

/// On either side of the upper face of the cell at `p`.
WEFT_CELL double left_of_face(const double* p, Offset s) { return weno(p[-2 * s], p[-s], p[0], p[s], p[2 * s]); }
WEFT_CELL double right_of_face(const double* p, Offset s) { return left_of_face(p + s, -s); }

WEFT_CELL Gas<double> load(const double* p, Offset apart) {
  return {p[0], p[apart], p[2 * apart], p[3 * apart], p[4 * apart]};
}

WEFT_CELL void store(double* p, Offset apart, const Gas<double>& gas) {
  WEFT_UNROLL
  for (int c = 0; c < 5; ++c) p[c * apart] = gas[c];
}

/// Also returns the signal speed.
struct Primitives {
  double* w;
  const double* q;

  WEFT_CELL double operator()(const Mesh& mesh, int i, int j, int k) const {
    const Gas<double> gas = primitives_of(load(q + mesh.at(i, j, k), mesh.component));
    store(w + mesh.at(i, j, k), mesh.component, gas);
    return signal_speed(gas);
  }
};

/// Through a cell's upper face.
template <int Axis>
struct Flux {
  double* flux;
  const double* w;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    Gas<double> left, right;
    WEFT_UNROLL
    for (int c = 0; c < 5; ++c) {
      left[c] = left_of_face(w + c * mesh.component + mesh.at(i, j, k), mesh.stride(Axis));
      right[c] = right_of_face(w + c * mesh.component + mesh.at(i, j, k), mesh.stride(Axis));
    }
    store(flux + mesh.at(i, j, k), mesh.component, rusanov<Axis>(left, right));
  }
};

struct Stage {
  double* to;
  const double *from, *first;
  const double* fastest;  ///< signal speed
  double kept;

  WEFT_CELL double value(Offset e, double change) const { return kept * first[e] + (1 - kept) * (from[e] + change); }
};

struct Update : Stage {
  const double *fx, *fy, *fz;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const double ratio = cfl_number / *fastest;
    Gas<double> gas;
    WEFT_UNROLL
    for (int c = 0; c < 5; ++c) {
      const Offset e = c * mesh.component + mesh.at(i, j, k);
      gas[c] = value(e, -ratio * ((fx[e] - fx[e - 1]) + (fy[e] - fy[e - mesh.y]) + (fz[e] - fz[e - mesh.z])));
    }
    store(to + mesh.at(i, j, k), mesh.component, gas);
  }
};

}  // namespace weft::bench::applications::weno_rk3
