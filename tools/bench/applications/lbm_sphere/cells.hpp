#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::lbm_sphere {

constexpr int directions = 19;
constexpr double inflow_speed = 0.05, tau = 0.6;
constexpr double even_rate = 1 / tau, odd_rate = 1 / (0.5 + 3.0 / 16 / (tau - 0.5));

/// Direction 0 rests, and the others come in opposite pairs.
WEFT_CELL int step_of(int q, int axis) {
  const char* signs = axis == 0 ? "0+-0000+-+-+-+-0000" : axis == 1 ? "000+-00+--+0000+-+-" : "00000+-0000+--++--+";
  return signs[q] == '+' ? 1 : signs[q] == '-' ? -1 : 0;
}
WEFT_CELL Cell step_of(int q) { return {step_of(q, 0), step_of(q, 1), step_of(q, 2)}; }
WEFT_CELL int opposite(int q) { return q == 0 ? 0 : q % 2 == 1 ? q + 1 : q - 1; }
WEFT_CELL double weight(int q) { return q == 0 ? 1.0 / 3 : q < 7 ? 1.0 / 18 : 1.0 / 36; }

/// The equilibrium at the inflow's speed.
WEFT_CELL double inflow(int q) {
  const double along = 3 * step_of(q, 0) * inflow_speed;
  return weight(q) * (1 + along + along * along / 2 - 1.5 * inflow_speed * inflow_speed);
}

/// With two relaxation times.
template <typename T>
WEFT_CELL Values<T, directions> collided(const Values<T, directions>& f) {
  const T forward = f[1] + f[7] + f[9] + f[11] + f[13], backward = f[2] + f[8] + f[10] + f[12] + f[14];
  const T density = forward + backward + (f[0] + f[3] + f[4] + f[5] + f[6]) + (f[15] + f[16] + f[17] + f[18]);
  const T inverse = 1.0 / density, x = (forward - backward) * inverse;
  const T y = ((f[3] + f[7] + f[10] + f[15] + f[17]) - (f[4] + f[8] + f[9] + f[16] + f[18])) * inverse;
  const T z = ((f[5] + f[11] + f[14] + f[15] + f[18]) - (f[6] + f[12] + f[13] + f[16] + f[17])) * inverse;
  const T at_rest = 1.0 - 1.5 * (x * x + y * y + z * z);
  const Values<T, 9> along{x, y, z, x + y, x - y, x + z, x - z, y + z, y - z};
  Values<T, directions> out;
  out[0] = f[0] + even_rate * (weight(0) * density * at_rest - f[0]);
  WEFT_UNROLL
  for (int pair = 0; pair < 9; ++pair) {
    const int q = 2 * pair + 1;
    const T even =
        even_rate * (weight(q) * density * (at_rest + 4.5 * along[pair] * along[pair]) - 0.5 * (f[q] + f[q + 1]));
    const T odd = odd_rate * (3 * weight(q) * density * along[pair] - 0.5 * (f[q] - f[q + 1]));
    out[q] = f[q] + (even + odd);
    out[q + 1] = f[q + 1] + (even - odd);
  }
  return out;
}

struct StreamAndCollide {
  double* next;
  const double* f;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k);
    Values<double, directions> pulled;
    WEFT_UNROLL
    for (int q = 0; q < directions; ++q) pulled[q] = f[q * mesh.component + c - mesh.at(step_of(q))];
    const Values<double, directions> out = collided(pulled);
    WEFT_UNROLL
    for (int q = 0; q < directions; ++q) next[q * mesh.component + c] = out[q];
  }
};

/// Fills the ghosts that are pulled across an axis's faces: inflow and outflow along x, and periodic otherwise.
template <int Axis>
struct Edges {
  double* f;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset s = mesh.stride(Axis), end = mesh.extent(Axis) * s;
    WEFT_UNROLL
    for (int q = 1; q < directions; ++q) {
      double* line = f + q * mesh.component + mesh.at(i, j, k);
      if (step_of(q, Axis) > 0) line[-s] = Axis == 0 ? inflow(q) : line[end - s];
      if (step_of(q, Axis) < 0) line[end] = Axis == 0 ? line[end - s] : line[0];
    }
  }
};

/// Runs over a list of the solid cells on the surface. Each gets the populations that fluid cells send it, to be pulled
/// back.
struct BounceBack {
  double* f;
  const Cell* cells;
  const int* links;  ///< for each cell, bit q says that a fluid cell sends it direction q

  WEFT_CELL void operator()(const Mesh& mesh, int, int number, int) const {
    const Offset c = mesh.at(cells[number]);
    const int bits = links[number];
    WEFT_UNROLL
    for (int q = 1; q < directions; ++q) {
      if ((bits >> q & 1) != 0) f[opposite(q) * mesh.component + c] = f[q * mesh.component + c - mesh.at(step_of(q))];
    }
  }
};

/// Afterwards, returns the momentum that such a cell has taken along an axis.
struct Force : BounceBack {
  int axis;

  WEFT_CELL double operator()(const Mesh& mesh, int, int number, int) const {
    double force = 0;
    WEFT_UNROLL
    for (int q = 1; q < directions; ++q) {
      if ((links[number] >> q & 1) != 0 && step_of(q, axis) != 0)
        force += 2 * step_of(q, axis) * f[opposite(q) * mesh.component + mesh.at(cells[number])];
    }
    return force;
  }
};

/// Runs over the list of all solid cells.
struct PutToRest {
  double* f;
  const Cell* cells;

  WEFT_CELL void operator()(const Mesh& mesh, int, int number, int) const {
    const Offset c = mesh.at(cells[number]);
    WEFT_UNROLL
    for (int q = 0; q < directions; ++q) f[q * mesh.component + c] = weight(q);
  }
};

}  // namespace weft::bench::applications::lbm_sphere
