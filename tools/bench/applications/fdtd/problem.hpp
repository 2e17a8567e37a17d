// Maxwell's equations in f32 on a Yee grid: a dielectric sphere, two dipoles, a probe, and convolutional perfectly
// matched layers on all six faces.
#pragma once

#include <algorithm>

#include "tools/bench/applications/fdtd/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::fdtd {

inline int layer_thickness(const Extents& shape) { return std::min<int>(10, std::ranges::min(shape) / 4); }

inline Antennas antennas_in(const Extents& shape) {
  const int layer = layer_thickness(shape);
  const auto inside = [&](int axis, int cells) { return static_cast<int>(shape[axis]) - layer - cells; };
  return {.lower = {layer + 2, layer + 3, layer + 2},
          .upper = {inside(0, 3), inside(1, 2), inside(2, 4)},
          .probe = {layer + 5, layer + 4, layer + 1}};
}

/// Such as "decay Ex".
inline std::string name_of(const std::string& what, bool electric, int axis) {
  return what + (electric ? " E" : " H") + "xyz"[axis];
}

Problem<float> make_problem(const Extents& shape, int steps);
Stepper plain_step(Workspace<float>& space);

}  // namespace weft::bench::applications::fdtd
