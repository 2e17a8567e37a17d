#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Remembers the latest checks of one kernel that visited cells and passed, since visiting each row of an index list
/// costs a hundred times more than running it. Many threads may use it at once.
class PassedChecks {
 public:
  /// A number that changes with the elements of an index list, or of a field beside it.
  using VersionOf = std::function<std::uint64_t(int field)>;

  /// Runs `check`, unless the one of that `kind` has passed with the same cells and extents, and the same value of the
  /// roots in each cell. Without `version_of`, one that reads a list always runs.
  void run_unless_passed(int kind, const Body& body, const Invocation& invocation, std::vector<NodeId> roots,
                         const VersionOf& version_of, const std::function<void()>& check);

  /// How many checks have had to run on this thread, of any kernel.
  static std::int64_t runs();

 private:
  std::mutex mutex_;
  std::deque<std::vector<std::uint64_t>> passed_;
};

}  // namespace weft::detail
