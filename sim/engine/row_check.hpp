#pragma once

#include <map>

#include "weft/plan/ghosts/ghost_tracker.hpp"
#include "weft/sim/executors/field_arrays.hpp"

namespace weft::detail {

/// Ghosts are followed for the rows of a list that lie in the interior. This looks at the others.
class RowCheck {
 public:
  /// Throws if a row makes a stage use ghosts that hold no value.
  void check(const Plan& plan, FieldArrays& arrays, const GhostForecast& forecast);

 private:
  struct Outliers {
    std::pair<std::uint64_t, std::uint64_t> contents{};  ///< the array's serial and stamp
    std::vector<std::pair<std::int64_t, Index>> rows{};
  };

  std::map<const KernelTask*, Outliers> outliers_;
};

}  // namespace weft::detail
