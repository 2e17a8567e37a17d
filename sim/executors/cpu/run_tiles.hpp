// Runs kernels tile by tile on the CPU's threads.
//
// The tiles along the slowest tiled axis form a column, which one thread walks. Threads take columns in rising order,
// and each stays behind the columns below its own. So a team of any size gets through, and in the same order of
// dependences.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/jit/cpu/tile_launch.hpp"
#include "weft/plan/plan.hpp"
#include "weft/sim/executors/cpu/tile_scratch.hpp"

namespace weft::detail {

class TileGrid {
 public:
  explicit TileGrid(const TiledTask& task);

  /// As much of the box, from its lower corner, as a usual tile holds.
  [[nodiscard]] Box usual_share(Box box) const;

  [[nodiscard]] int march_axis() const { return march_axis_; }
  [[nodiscard]] std::int64_t length() const { return counts_[march_axis_]; }
  [[nodiscard]] std::int64_t columns() const { return counts_.product() / length(); }

  /// Tiles are numbered column by column.
  [[nodiscard]] Box tile(std::int64_t column, std::int64_t position) const;
  [[nodiscard]] std::int64_t number_nearest(const Index& skewed_cell) const;

  /// The columns that are one lower on some axis.
  [[nodiscard]] Index columns_before(std::int64_t column) const;

 private:
  Box span_;
  std::vector<std::vector<std::int64_t>> edges_;  // by axis
  Index shape_;
  Index counts_;
  int march_axis_ = 0;
};

/// Rows of an index list whose cells lie in one tile.
struct ListedRows {
  std::int64_t tile;
  std::int64_t begin;
  std::int64_t end;
};

/// A TilePart with its arguments in place.
struct ReadyPart {
  const KernelFunction* function = nullptr;
  const TileLaunch* launch = nullptr;
  Box cells{};                         ///< in the kernel's coordinates
  Index skew{};                        ///< from those to the tiles' coordinates
  std::span<const ListedRows> rows{};  ///< by rising tile, for an index list
  std::vector<std::uint64_t> scalars{};
  std::vector<std::pair<int, const TileScratch*>> scratch{};  ///< by position among the kernel's fields
  int first_total = -1;                                       ///< unless its reductions are of no use
};

struct TileWork {
  std::vector<ReadyPart> parts{};
  std::vector<Scalar> totals{};  ///< the identities before the time block, and the reductions after it
  std::vector<Op> joins{};       ///< one for each total
};

void run_tiles(const TileGrid& grid, bool independent, int threads, TileWork& work);

}  // namespace weft::detail
