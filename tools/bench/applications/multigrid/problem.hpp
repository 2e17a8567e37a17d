// V-cycles in f64 for -laplacian(u) = f on cells of width 1, with u = 0 on the walls. Red-black Gauss-Seidel smooths
// before and after each correction. A coarse cell takes the mean of its eight children's residuals, and they
// interpolate its correction trilinearly.
#pragma once

#include <algorithm>

#include "tools/bench/applications/workspace.hpp"

namespace weft::bench::applications::multigrid {

inline constexpr int smoothing_sweeps = 2, coarsest_sweeps = 12;

/// From the finest to the coarsest. Every extent is even.
inline std::vector<Extents> level_shapes(Extents shape) {
  std::vector<Extents> shapes{shape};
  while (std::ranges::all_of(shape, [](std::int64_t extent) { return extent > 4 && extent % 4 == 0; })) {
    for (std::int64_t& extent : shape) extent /= 2;
    shapes.push_back(shape);
  }
  return shapes;
}

Problem<double> make_problem(const Extents& shape, int cycles);
Stepper plain_step(Workspace<double>& space);

}  // namespace weft::bench::applications::multigrid
