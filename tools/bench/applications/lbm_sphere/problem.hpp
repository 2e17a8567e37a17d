// Flow past a sphere in f64, by lattice Boltzmann on D3Q19: inflow and outflow along x, periodic along y and z, and
// half-way bounce-back. The force on the sphere is recorded in every step.
#pragma once

#include <algorithm>

#include "tools/bench/applications/lbm_sphere/cells.hpp"
#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::lbm_sphere {

/// With 8 cells or more on every axis, the sphere holds some, and none of the outermost.
inline bool is_solid(const Extents& shape, int i, int j, int k) {
  // In tenths of a cell, so that no rounding can make contenders disagree.
  const std::int64_t radius = std::min({shape[0], 2 * shape[1], 2 * shape[2]});
  const std::int64_t x = 10 * i - 3 * shape[0], y = 10 * j - 5 * shape[1] + 3, z = 10 * k - 5 * shape[2] - 2;
  return x * x + y * y + z * z < radius * radius;
}

Problem<double> make_problem(const Extents& shape, int steps);
Stepper plain_step(Workspace<double>& space);

}  // namespace weft::bench::applications::lbm_sphere
