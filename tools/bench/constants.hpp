// The numbers that every contender's version of a workload shares.
#pragma once

#include <array>
#include <cstddef>

namespace weft::bench {

/// The order-8 second difference: the weight of the centre, then those at distances 1 to 4.
inline constexpr std::array<double, 5> wave_weights{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
inline constexpr int wave_radius = 4;

/// The BGK relaxation rate.
inline constexpr double relaxation_rate = 1.6;

/// One direction of a lattice Boltzmann lattice.
struct Direction {
  std::array<int, 3> step;
  double weight;
};

/// The D3Q19 or D3Q27 lattice. Direction `Q - 1 - q` is opposite to `q`, so the resting one is in the middle.
template <std::size_t Q>
  requires(Q == 19 || Q == 27)
inline constexpr std::array<Direction, Q> lattice = [] {
  constexpr auto weight_by_squared_length =
      Q == 19 ? std::array{1.0 / 3, 1.0 / 18, 1.0 / 36, 0.0} : std::array{8.0 / 27, 2.0 / 27, 1.0 / 54, 1.0 / 216};
  std::array<Direction, Q> directions{};
  std::size_t count = 0;
  for (int neighbour = 0; neighbour < 27; ++neighbour) {
    const int x = neighbour % 3 - 1;
    const int y = neighbour / 3 % 3 - 1;
    const int z = neighbour / 9 - 1;
    const double weight = weight_by_squared_length[x * x + y * y + z * z];
    if (weight > 0) directions[count++] = {{x, y, z}, weight};
  }
  return directions;
}();

}  // namespace weft::bench
