// Elastic waves in f32: velocities and stresses on a staggered grid, with a free surface at z = 0 and a sponge on the
// other faces. An explosion and a line of receivers lie between the grid's points.
#pragma once

#include <cmath>

#include "tools/bench/applications/elastic/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::elastic {

/// In cells of the field that is meant.
struct Point {
  std::array<double, 3> place;

  Cell cell() const { return {static_cast<int>(place[0]), static_cast<int>(place[1]), static_cast<int>(place[2])}; }

  /// For trilinear interpolation.
  double weight(int number) const {
    double product = 1;
    for (int axis = 0; axis < 3; ++axis) product *= 1 - std::abs(place[axis] - cell()[axis] - corner(number)[axis]);
    return product;
  }
};

inline Point source_in(const Extents& shape) { return {{0.5 * shape[0] + 0.3, 0.5 * shape[1] - 0.4, 4.6}}; }

inline Point receiver_in(const Extents& shape, int receiver) {
  return {{2.2 + receiver * (shape[0] - 5.0) / receiver_count, 0.5 * shape[1] + 1.7, 0.7}};
}

Problem<float> make_problem(const Extents& shape, int steps);

/// Of order 2 R.
template <int R>
Stepper plain_step(Workspace<float>& space);

}  // namespace weft::bench::applications::elastic
