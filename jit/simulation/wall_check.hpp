// A swap takes the ghosts along. So fixed ghosts that differ between the arrays would give a wall two values in turn.
#pragma once

#include <map>
#include <set>

#include "weft/jit/simulation/runner.hpp"

namespace weft::detail {

class WallCheck {
 public:
  enum class Change : std::uint8_t {
    none,
    maybe,   ///< the user has written the array
    filled,  ///< the user has set its ghosts
  };

  void note(const FieldPlan& field, Change change);

  /// Throws if the steps would read different walls under one name. They may differ from those of the last step if the
  /// user has just set them, as for a wall that moves.
  void check(Runner& runner, const GhostForecast& forecast);

 private:
  struct Seen {
    std::map<int, std::vector<Box>> cells{};
    std::multiset<std::size_t> of_family{};  ///< a hash of each array's walls
    std::optional<std::size_t> last_read{};
  };

  std::map<int, Seen> seen_;       // by field
  std::map<int, Change> changes_;  // by family
};

/// Of some elements of an array, wherever it is fresh.
std::size_t hash_of_elements(const Array& array, const std::vector<Box>& elements);

}  // namespace weft::detail
