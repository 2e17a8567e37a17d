// Hands out tiles to a team whose threads may differ in speed, as on a shared machine, or whose tiles differ in work.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace weft::detail {

/// Each thread owns a run of tiles, and so keeps to the memory that it touched first. When that is done, it takes over
/// the far half of the longest run, so that both threads still walk through neighbouring tiles.
class TileQueue {
 public:
  TileQueue(std::int64_t tiles, int threads) : runs_(threads) {
    for (int thread = 0; thread < threads; ++thread) {
      runs_[thread].next = tiles * thread / threads;
      runs_[thread].end = tiles * (thread + 1) / threads;
    }
  }

  /// Returns when no tile is left for this thread to take. A team of any size gets through.
  void drain(int thread, const auto& run_tile) {
    Run& own = runs_[thread % runs_.size()];
    do {
      while (const std::optional<std::int64_t> tile = own.take()) run_tile(*tile);
    } while (refill(own));
  }

 private:
  struct alignas(64) Run {
    std::mutex mutex;
    std::atomic<std::int64_t> next = 0;
    std::atomic<std::int64_t> end = 0;

    /// Without the mutex, only a hint.
    [[nodiscard]] std::int64_t left() const { return end - next; }

    std::optional<std::int64_t> take() {
      const std::scoped_lock lock(mutex);
      return left() > 0 ? std::optional(next++) : std::nullopt;
    }
  };

  /// Returns whether any tiles may be left.
  bool refill(Run& own) {
    Run& longest = *std::ranges::max_element(runs_, {}, &Run::left);
    if (&longest == &own || longest.left() <= 0) return has_tiles();
    const std::scoped_lock lock(own.mutex, longest.mutex);
    if (own.left() > 0) return true;
    own.next = longest.next + longest.left() / 2;
    own.end = longest.end.exchange(own.next);
    return true;
  }

  [[nodiscard]] bool has_tiles() const {
    return std::ranges::any_of(runs_, [](const Run& run) { return run.left() > 0; });
  }

  std::vector<Run> runs_;
};

}  // namespace weft::detail
