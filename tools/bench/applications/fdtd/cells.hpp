#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::fdtd {

constexpr float courant = 0.5f;

/// The two absorbing layers of an axis. They lie side by side in unpadded arrays.
struct Layers {
  const float *decay, *gain;
  float *first, *second;  ///< the memories of the two components across the axis
};

/// Advances E from H, or H from E.
template <bool Electric>
struct HalfStep {
  float* to;
  const float* of;
  const float* material;
  int thickness;
  Values<Layers, 3> layers;

  WEFT_CELL float factor(Offset c) const { return Electric ? material[c] : -courant; }

  WEFT_CELL float difference(const Mesh& mesh, Offset c, int component, int axis) const {
    const float* p = of + component * mesh.component + c;
    return Electric ? p[0] - p[-mesh.stride(axis)] : p[mesh.stride(axis)] - p[0];
  }

  /// The new values, were there no layers.
  WEFT_CELL Values<float, 3> advanced(const Mesh& mesh, Offset c) const {
    const float f = factor(c);
    return {to[c] + f * (difference(mesh, c, 2, 1) - difference(mesh, c, 1, 2)),
            to[mesh.component + c] + f * (difference(mesh, c, 0, 2) - difference(mesh, c, 2, 0)),
            to[2 * mesh.component + c] + f * (difference(mesh, c, 1, 0) - difference(mesh, c, 0, 1))};
  }

  WEFT_CELL void store(const Mesh& mesh, Offset c, const Values<float, 3>& values) const {
    to[c] = values[0];
    to[mesh.component + c] = values[1];
    to[2 * mesh.component + c] = values[2];
  }

  WEFT_CELL bool in_layer(const Mesh& mesh, int axis, int line) const {
    return line < thickness || line >= mesh.extent(axis) - thickness;
  }

  /// The cells between the axis's layers that lie below this line.
  WEFT_CELL int gap_below(const Mesh& mesh, int axis, int line) const {
    return line < thickness ? 0 : mesh.extent(axis) - 2 * thickness;
  }

  /// Advances a cell's memories, and corrects the next component after the axis and the one after that.
  template <int Axis>
  WEFT_CELL void absorb(const Mesh& mesh, int i, int j, int k, int gap, float& next, float& after_next) const {
    const Offset c = mesh.at(i, j, k), both = 2 * thickness, nx = mesh.nx, ny = mesh.ny;
    const int line = Axis == 0 ? i : Axis == 1 ? j : k;
    const Offset slot = Axis == 0   ? i - gap + both * (j + ny * k)
                        : Axis == 1 ? i + nx * (j - gap + both * k)
                                    : i + nx * (j + ny * (k - gap));
    const Layers& layer = layers[Axis];
    const float decay = layer.decay[line], gain = layer.gain[line], f = factor(c);
    const float first = decay * layer.first[slot] + gain * difference(mesh, c, (Axis + 2) % 3, Axis);
    const float second = decay * layer.second[slot] + gain * difference(mesh, c, (Axis + 1) % 3, Axis);
    layer.first[slot] = first;
    layer.second[slot] = second;
    next -= f * first;
    after_next += f * second;
  }

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    Values<float, 3> values = advanced(mesh, mesh.at(i, j, k));
    if (in_layer(mesh, 0, i)) absorb<0>(mesh, i, j, k, gap_below(mesh, 0, i), values[1], values[2]);
    if (in_layer(mesh, 1, j)) absorb<1>(mesh, i, j, k, gap_below(mesh, 1, j), values[2], values[0]);
    if (in_layer(mesh, 2, k)) absorb<2>(mesh, i, j, k, gap_below(mesh, 2, k), values[0], values[1]);
    store(mesh, mesh.at(i, j, k), values);
  }
};

/// One dipole near each of two opposite corners, so that short runs reach all six layers, and a probe.
struct Antennas {
  Cell lower, upper, probe;
};

/// Runs once.
struct SendAndReceive : Antennas {
  float* ez;
  const float* pulse;
  float* sample;

  WEFT_CELL void operator()(const Mesh& mesh, int, int, int) const {
    ez[mesh.at(lower)] += *pulse;
    ez[mesh.at(upper)] += *pulse;
    *sample = ez[mesh.at(probe)];
  }
};

}  // namespace weft::bench::applications::fdtd
