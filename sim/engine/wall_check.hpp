// A swap takes the ghosts along. So fixed ghosts that differ between the arrays would give a wall two values in turn.
#pragma once

#include <map>
#include <set>

#include "weft/sim/engine/runner.hpp"

namespace weft::detail {

class WallCheck {
 public:
  enum class Change : std::uint8_t {
    none,
    maybe,   ///< the user has written the array
    filled,  ///< the user has written its ghosts
  };

  void note(int field, Change change) { changes_[field] = std::max(changes_[field], change); }

  /// Throws if the steps would read different walls under one name. They may differ from those of the last step if the
  /// user has just set them, as for a wall that moves.
  void check(Runner& runner, const GhostForecast& forecast);

  /// The same within a step, where a call may have set the walls of one array alone.
  void check_after_call(Runner& runner, const GhostForecast& forecast) const;

 private:
  struct Seen {
    std::map<int, BoxSet> cells{};
    std::multiset<std::size_t> of_alias_set{};  ///< a hash of each array's walls
    std::size_t last_read = 0;
  };

  [[nodiscard]] Change change_in_family(const Plan& plan, int field) const;

  std::map<int, Seen> seen_;  // by field, as are the changes
  std::map<int, Change> changes_;
};

/// Of some elements of an array, wherever it is fresh. The sign of a zero does not count.
std::size_t hash_of_elements(const Array& array, const std::vector<Box>& elements);

}  // namespace weft::detail
