#pragma once

#include <span>
#include <vector>

#include "weft/sim/executors/cpu/thread_windows.hpp"
#include "weft/sim/executors/cpu/tile_work.hpp"

namespace weft::detail {

/// One thread's share of a time block.
class TileWorker {
 public:
  TileWorker(const TileGrid& grid, const WindowLayout& layout, const TileWork& work, int thread);

  /// Gets ready to walk the column from that tile on. Its reductions are joined to `totals`.
  void enter(std::int64_t column, std::int64_t position, std::span<Total> totals);

  /// In each tile: one for each step if it is sliced, and else one for all.
  [[nodiscard]] std::size_t turns() const { return active_.size(); }

  void run(std::int64_t position, std::size_t turn);

 private:
  struct ActivePart {
    const ReadyPart* part;
    Box box;
    bool has_cells;  ///< in this column
    bool has_edges;
    bool is_placed = false;  ///< its fields have the windows of this column
  };

  void find_active_parts();
  void fill_windows(const Overlap& overlap, std::int64_t position);
  void move_to(std::int64_t position);
  void run_within(ActivePart& active, std::int64_t lower);
  void call(ActivePart& active, const Box& cells);

  const TileGrid& grid_;
  const WindowLayout& layout_;
  const TileWork& work_;
  ThreadWindows windows_;
  std::int64_t column_ = -1;
  std::int64_t position_ = 0;
  Box tile_;
  std::span<Total> totals_;
  std::vector<std::vector<ActivePart>> active_;  // by turn
  std::vector<TileLaunch::Fields> fields_;       // by part
};

}  // namespace weft::detail
