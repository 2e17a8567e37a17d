#pragma once

#include <cstdint>
#include <functional>

#include "weft/ir/program/grid.hpp"

namespace weft::detail::c_api {

/// Cuts a run into stretches, so that it can end after a given time. It remembers the rate from run to run.
class Pace {
 public:
  /// Takes that many of the steps that are left, and returns false if the run has ended by itself.
  using Advance = std::function<bool(std::int64_t steps, std::int64_t left)>;

  /// The ranks that share the grid all stop at the same step. With 0 seconds the run is one stretch.
  void run(std::int64_t steps, double seconds, const Grid& grid, const Advance& advance);

 private:
  [[nodiscard]] std::int64_t stretch_for(double seconds) const;

  double seconds_per_step_ = 0;
  std::int64_t longest_ = 2;  // the rate of a short stretch says little about a far longer one
};

}  // namespace weft::detail::c_api
