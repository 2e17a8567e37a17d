// Users also write a Simulation's arrays through guards and kernels of their own, and may or may not fill the ghosts
// as they do. To tell which, ghosts that a run would miss are marked with a NaN before the array is handed out.
#pragma once

#include <map>
#include <set>

#include "weft/jit/simulation/runner.hpp"

namespace weft::detail {

class OutsideWrites {
 public:
  /// Call it before handing out the field's array.
  void expect(Runner& runner, int field, const GhostState& ghosts);

  /// Updates `ghosts` with what has been written since `settle`.
  void notice(Runner& runner, GhostState& ghosts);

  /// All writes so far are accounted for.
  void settle(Runner& runner);

 private:
  struct Watch {
    std::uint64_t stamp = 0;
    std::set<int> marked{};  ///< positions in the field's part of a GhostState
  };

  std::map<std::uint64_t, Watch> watches_;  // by the array's serial
};

}  // namespace weft::detail
