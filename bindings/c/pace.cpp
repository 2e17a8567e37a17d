#include "weft/bindings/c/pace.hpp"

#include <algorithm>
#include <bit>
#include <chrono>

#include "weft/sim/engine/ranks.hpp"

namespace weft::detail::c_api {

std::int64_t Pace::stretch_for(double seconds) const {
  // Short stretches would cut time blocks short, so one may take longer to reach a whole block.
  constexpr double steps_of_a_block = 32;
  constexpr double patience = 4;
  const double fitting = seconds / std::max(seconds_per_step_, 1e-9);
  const double wanted = std::max(fitting, std::min(patience * fitting, steps_of_a_block));
  // A power of two leaves swapped arrays with their fields, and is a whole number of blocks.
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(wanted, 1.0, static_cast<double>(longest_)))));
}

void Pace::run(std::int64_t steps, double seconds, const Grid& grid, const Advance& advance) {
  if (seconds == 0) {
    advance(steps, steps);
    return;
  }
  constexpr std::int64_t growth = 16;
  for (double spent = 0;;) {
    const std::int64_t stretch = std::min(stretch_for(seconds), steps);
    const auto start = std::chrono::steady_clock::now();
    if (!advance(stretch, steps) || stretch == 0) return;
    std::int64_t nanoseconds = std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    if (grid.sharing() != nullptr) together(grid, [&] { nanoseconds = largest_among_ranks(grid, nanoseconds); });
    const double took = 1e-9 * static_cast<double>(nanoseconds);
    seconds_per_step_ = took / static_cast<double>(stretch);
    longest_ = std::max(longest_, growth * stretch);
    spent += took;
    steps -= stretch;
    const std::int64_t next = std::min(stretch_for(seconds), steps);
    if (steps == 0 || spent + seconds_per_step_ * static_cast<double>(next) > seconds) return;
  }
}

}  // namespace weft::detail::c_api
