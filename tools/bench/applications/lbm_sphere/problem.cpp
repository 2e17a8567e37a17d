#include "tools/bench/applications/lbm_sphere/problem.hpp"

namespace weft::bench::applications::lbm_sphere {

Problem<double> make_problem(const Extents& shape, int steps) {
  Problem<double> problem{shape, steps};
  // A little noise, so that a short run checks every cell and face.
  const auto population = [&](int i, int j, int k, int q) {
    const double noise = 0.01 * (uniform_number(q, i + shape[0] * (j + shape[1] * k)) - 0.5);
    return is_solid(shape, i, j, k) ? weight(q) : inflow(q) * (1 + noise);
  };
  problem.add("f", shape, population, directions);
  problem.add_zeros("forces", {steps, 3});
  return problem;
}

}  // namespace weft::bench::applications::lbm_sphere
