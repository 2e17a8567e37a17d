#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Remembers the latest calls of one kernel that passed their checks, since visiting each row of an index list costs a
/// hundred times more than running it. Many threads may use it at once.
class PassedChecks {
 public:
  /// Runs `check`, unless it has passed for the same cells, extents, structural symbols and list contents.
  /// `check` returns whether it visited cells.
  void run_unless_passed(const Body& body, const Invocation& on_host,
                         const std::function<std::uint64_t(int)>& version_of, const std::function<bool()>& check);

 private:
  std::atomic<bool> visits_cells_ = false;
  std::mutex mutex_;
  std::deque<std::vector<std::uint64_t>> passed_;
};

}  // namespace weft::detail
