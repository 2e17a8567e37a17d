// Users also write a Simulation's arrays through guards and kernels of their own.
#pragma once

#include <map>

#include "weft/sim/engine/runner.hpp"

namespace weft::detail {

struct Write {
  bool reaches_ghosts = false;  ///< as far as is known; only for a field that trades arrays
  std::vector<Box> set{};       ///< the elements among its undefined ghosts that now have a value
};

/// By field.
using Writes = std::map<int, Write>;

class OutsideWrites {
 public:
  OutsideWrites() = default;
  OutsideWrites(const OutsideWrites&) = delete;
  OutsideWrites& operator=(const OutsideWrites&) = delete;
  ~OutsideWrites();

  /// Looks out for writes to the field's array, unless it does so already.
  void watch(Runner& runner, int field, const FieldGhosts& ghosts);

  /// The same for every array that the user has a handle of. All writes so far are accounted for.
  void restart(Runner& runner, const GhostState& ghosts);

  /// Stops looking, and returns what this process has written.
  Writes take();

  void forget(int field);

 private:
  struct Watch {
    Array array;
    std::uint64_t stamp = 0;
    bool has_unset = false;
    std::optional<std::uint64_t> ghost_writes{};
  };

  std::map<int, Watch> watches_;
};

/// What all the processes have written.
Writes writes_of_all(const Grid& grid, const Writes& own);

}  // namespace weft::detail
