#include "tools/bench/applications/weno_rk3/problem.hpp"

#include <cmath>
#include <numbers>

namespace weft::bench::applications::weno_rk3 {

Problem<double> make_problem(const Extents& shape, int steps) {
  const auto conserved = [&](int i, int j, int k, int c) {
    const double x = (i + 0.5) / shape[0], y = (j + 0.5) / shape[1], z = (k + 0.5) / shape[2];
    const double blast = 0.5 - 0.5 * std::tanh(shape[0] * (std::hypot(x - 0.4, y - 0.3, z - 0.2) - 0.25));
    const double angle = 2 * std::numbers::pi * y;
    const Gas<double> w{1 + blast + 0.2 * std::sin(angle), 0.3 * z, 0.2 * x, 0.1 * std::cos(angle), 1 + 4 * blast};
    return c == 0 ? w[0] : c < 4 ? w[0] * w[c] : energy_of(w);
  };
  Problem<double> problem{shape, steps};
  problem.add("q", shape, conserved, 5);
  return problem;
}

}  // namespace weft::bench::applications::weno_rk3
