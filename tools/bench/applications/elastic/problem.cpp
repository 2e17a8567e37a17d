#include "tools/bench/applications/elastic/problem.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weft::bench::applications::elastic {

Problem<float> make_problem(const Extents& shape, int steps) {
  Problem<float> problem{shape, steps};
  for (const char* name : {"vx", "vy", "vz"}) problem.add_noise(name, 2e-3);
  for (const char* name : {"xx", "yy", "zz", "xy", "xz", "yz"}) problem.add_noise(name, 1e4);

  // Speeds rise with depth, and jump at a dipping interface.
  const auto add_material = [&](const char* name, double (*of)(double density, double vp, double vs)) {
    const auto value = [&](int i, int j, int k, int) {
      const bool deep = k > 6 + 0.1 * (i - 0.5 * shape[0]) + 0.05 * (j - 0.5 * shape[1]);
      const double vp = (deep ? 3200 : 2200) + 1000.0 * k / shape[2];
      return of(deep ? 2400 : 1900, vp, vp / 1.8);
    };
    problem.add(name, shape, value, 1, 1);
  };
  add_material("buoyancy", [](double density, double, double) { return 1 / density; });
  add_material("lambda", [](double density, double vp, double vs) { return density * (vp * vp - 2 * vs * vs); });
  add_material("mu", [](double density, double, double vs) { return density * vs * vs; });

  const int sponge = std::min<int>(20, std::ranges::min(shape) / 4);
  for (int axis = 0; axis < 3; ++axis) {
    problem.add(
        std::string("sponge ") + "xyz" [axis], { shape[axis] },
        [&](int i, int, int, int) {
          const int to_end = shape[axis] - 1 - i, to_edge = axis == 2 ? to_end : std::min(i, to_end);
          return std::exp(-std::pow(0.015 * std::max(sponge - to_edge, 0), 2));
        });
  }

  problem.add("wavelet", {steps}, [](int step, int, int, int) {  // Ricker's, at 40 Hz
    const double phase = std::pow(std::numbers::pi * 40 * (step * double{dt} - 0.025), 2);
    return 1e6 * (1 - 2 * phase) * std::exp(-phase);
  });
  problem.add("source weights", {8}, [&](int number, int, int, int) { return source_in(shape).weight(number); });
  problem.add("receiver weights", {receiver_count, 8},
              [&](int receiver, int number, int, int) { return receiver_in(shape, receiver).weight(number); });
  problem.add_zeros("traces", {steps, receiver_count});
  return problem;
}

}  // namespace weft::bench::applications::elastic
