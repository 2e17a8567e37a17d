#include "tools/bench/applications/fdtd/problem.hpp"

#include <algorithm>
#include <cmath>

namespace weft::bench::applications::fdtd {

Problem<float> make_problem(const Extents& shape, int steps) {
  Problem<float> problem{shape, steps};
  problem.add_noise("E", 0.01, 3);
  problem.add_noise("H", 0.01, 3);
  problem.add("material", shape, [&, radius = 0.2 * std::ranges::min(shape)](int i, int j, int k, int) {
    return std::hypot(i - 0.5 * shape[0], j - 0.5 * shape[1], k - 0.5 * shape[2]) < radius ? courant / 4 : courant;
  });

  const int layer = layer_thickness(shape);
  for (const bool electric : {false, true}) {
    for (int axis = 0; axis < 3; ++axis) {
      const auto decay_and_gain = [&](int line) {
        const double x = electric ? line : line + 0.5;
        const double depth = std::max({0.0, layer - x, x - (shape[axis] - layer)}) / layer;
        const double sigma = 3.2 * depth * depth * depth, alpha = 0.05 * (1 - depth);
        const double decay = std::exp(-(sigma + alpha) * courant);
        return std::pair(decay, sigma / (sigma + alpha) * (decay - 1));
      };
      problem.add(name_of("decay", electric, axis), {shape[axis]},
                  [&](int line, int, int, int) { return decay_and_gain(line).first; });
      problem.add(name_of("gain", electric, axis), {shape[axis]},
                  [&](int line, int, int, int) { return decay_and_gain(line).second; });
    }
  }

  problem.add("pulse", {steps}, [](int step, int, int, int) {
    const double time = (step - 20.0) / 8;
    return time * std::exp(-time * time);
  });
  problem.add_zeros("trace", {steps, 1});
  return problem;
}

}  // namespace weft::bench::applications::fdtd
