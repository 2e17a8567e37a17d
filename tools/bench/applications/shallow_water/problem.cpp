#include "tools/bench/applications/shallow_water/problem.hpp"

#include <cmath>
#include <numbers>

namespace weft::bench::applications::shallow_water {

Problem<double> make_problem(const Extents& shape, int steps) {
  const auto on_unit_square = [&](auto value) {
    return [&shape, value](int i, int j, int, int c) { return value((i + 0.5) / shape[0], (j + 0.5) / shape[1], c); };
  };
  const auto bump = [](double x, double y) {
    return 0.2 * std::exp(-50 * ((x - 0.6) * (x - 0.6) + (y - 0.5) * (y - 0.5)));
  };
  const auto water = [&](double x, double y, int c) {
    if (c == 0) return 1 - bump(x, y) + 0.3 * std::exp(-80 * (x * x + (y - 0.1) * (y - 0.1)));
    return c == 1 ? 0.1 * std::cos(2 * std::numbers::pi * y) : 0.1 * x;
  };
  // The bottom's rise over a cell.
  const auto slope_x = [&](double x, double y, int) { return -100 * (x - 0.6) * bump(x, y) / shape[0]; };
  const auto slope_y = [&](double x, double y, int) { return -100 * (y - 0.5) * bump(x, y) / shape[1]; };

  Problem<double> problem{shape, steps};
  problem.add("water", shape, on_unit_square(water), 3);
  problem.add("slope x", shape, on_unit_square(slope_x));
  problem.add("slope y", shape, on_unit_square(slope_y));
  return problem;
}

}  // namespace weft::bench::applications::shallow_water
