// Hands out tiles to a team whose threads may differ in speed, as on a shared machine, or whose tiles differ in work.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace weft::detail {

/// Each thread owns a run of tiles, and so keeps to the memory that it touched first. When that is done, it helps
/// others.
class TileQueue {
 public:
  TileQueue(std::int64_t tiles, int threads) : runs_(threads) {
    for (int thread = 0; thread < threads; ++thread) {
      runs_[thread].next = tiles * thread / threads;
      runs_[thread].end = tiles * (thread + 1) / threads;
    }
  }

  /// Returns when every tile has been taken by some thread. A team of any size gets through.
  void drain(int thread, const auto& run_tile) {
    for (std::size_t helped = 0; helped < runs_.size(); ++helped) {
      Run& run = runs_[(thread + helped) % runs_.size()];
      while (run.next.load(std::memory_order_relaxed) < run.end) {
        if (const std::int64_t tile = run.next++; tile < run.end) run_tile(tile);
      }
    }
  }

 private:
  struct alignas(64) Run {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  std::vector<Run> runs_;
};

}  // namespace weft::detail
