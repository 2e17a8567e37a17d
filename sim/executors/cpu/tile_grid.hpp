#pragma once

#include <cstdint>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The tiles of a time block. Those along the slowest tiled axis form a column. Where tiles are sliced,
/// each slice counts as one here.
class TileGrid {
 public:
  TileGrid(const TiledTask& task, const TileSize& size);

  /// As much of the box, from its lower corner, as a usual tile holds.
  [[nodiscard]] Box usual_share(Box box) const;

  [[nodiscard]] int march_axis() const { return march_axis_; }
  [[nodiscard]] std::int64_t count(int axis) const { return counts_[axis]; }
  [[nodiscard]] std::int64_t length() const { return counts_[march_axis_]; }
  [[nodiscard]] std::int64_t columns() const { return counts_.product() / length(); }

  /// How many in a row one step takes before the next step starts on them.
  [[nodiscard]] std::int64_t slices() const { return slices_; }

  /// Where the tiles at that place along the axis start.
  [[nodiscard]] std::int64_t edge(int axis, std::int64_t place) const { return edges_[axis][place]; }

  /// The extent of the widest tile.
  [[nodiscard]] std::int64_t widest(int axis) const;

  /// Which tile it is along each axis.
  [[nodiscard]] Index place(std::int64_t column, std::int64_t position) const;
  [[nodiscard]] Box tile(const Index& place) const;

  /// The place along the axis of the tile that holds a skewed coordinate, or is nearest to it.
  [[nodiscard]] std::int64_t place_nearest(int axis, std::int64_t coordinate) const;

  /// Tiles are numbered column by column.
  [[nodiscard]] std::int64_t number_nearest(const Index& skewed_cell) const;

  /// The columns that are one lower on some axis.
  [[nodiscard]] Index columns_before(std::int64_t column) const;

 private:
  std::vector<std::vector<std::int64_t>> edges_;  // by axis
  Index shape_;
  Index counts_;
  Index column_strides_;  // 0 on the axis of the march
  int march_axis_;
  std::int64_t slices_ = 1;
};

}  // namespace weft::detail
