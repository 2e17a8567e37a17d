// One value for every way to run a chain of kernels tile by tile.
//
//                             memory    order         steps   scratch lives in
//   tiles on the CPU          cache     skewed        any     a rolling window for each thread
//   a step of temporaries     cache     overlapped    1       the same
//   the sweeps of a solve     cache     independent   1       the same
//   a pipeline on a GPU       shared    overlapped    any     registers and shared memory
//   joined columns            shared    independent   1       shared memory
//   streamed blocks           device    skewed        many    the card alone
//
// A rank runs the first three with each part clipped to the cells that it needs. See ranks/clip_tiles.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "weft/ir/core/box.hpp"

namespace weft::detail {

/// What holds a tile's data while its kernels run.
enum class TileMemory : std::uint8_t {
  cache,   ///< of one core
  shared,  ///< the registers and shared memory of a block of GPU threads. All kernels of the chain become one.
  device,  ///< a card's memory, while the arrays stay on the host
};

enum class TileOrder : std::uint8_t {
  independent,  ///< no tile touches what another writes
  skewed,       ///< a tile runs after those that are below it or level on every axis, and no cell is computed twice
  overlapped,   ///< no tile waits, since each computes a redundant halo for itself
};

/// A share of one kernel in one step of a time block.
struct TilePart {
  Box box{};
  /// The kernel runs on `box` minus this, with the arrays moved likewise, so a cell in a periodic halo is computed
  /// with its owner's coordinates.
  Index image{};
  Index skew{};  ///< a cell belongs to the tile that holds its coordinates, times the scale, plus this
  Index scale = Index::filled(box.rank(), 1);  ///< more for a kernel on a coarser grid than the chain's

  /// Around its cells, in the coordinates of tiles but without the skew.
  [[nodiscard]] Box scaled_box() const {
    Box scaled = box;
    for (int axis = 0; axis < box.rank(); ++axis) {
      scaled.lower[axis] *= scale[axis];
      scaled.upper[axis] = (box.upper[axis] - 1) * scale[axis] + 1;
    }
    return scaled;
  }
};

/// For each step of a time block and each link of the chain. A tile runs them in order. A shorter block takes the last
/// steps.
using TileParts = std::vector<std::vector<std::vector<TilePart>>>;

/// What can be changed of a schedule without asking again whether it is legal.
struct TileSize {
  Index shape{};  ///< empty for no tiles at all
  int steps = 1;  ///< at most those of the schedule
  /// The kernels of a step take turns after so many layers along the column, or after the whole tile if this is 0.
  /// A slice stays in a core's own cache from kernel to kernel, and the team's tiles in L3 from step to step.
  std::int64_t slice = 0;

  static constexpr std::int64_t usual_slice = 2;  ///< so that a kernel can compute two layers together

  friend bool operator==(const TileSize&, const TileSize&) = default;
};

/// Boundaries that run over all their cells before the tiles or after them, so that no tile waits for another's share.
struct OuterLinks {
  std::set<std::size_t> before{};
  std::set<std::size_t> after{};
};

struct Schedule {
  TileMemory memory = TileMemory::cache;
  TileOrder order = TileOrder::skewed;
  Index shape{};  ///< of a tile; 0 where an axis is whole
  std::vector<int>
      axes{};  ///< that the parts are skewed along, from the fastest in memory. A column runs along the last.
  TileParts parts{};
  Box span{};                  ///< around all skewed cells. Tiles count from its lower corner.
  std::vector<int> scratch{};  ///< the temporaries that exist one tile at a time
  /// The links that run after the tiles, step by step, when the reductions are known. They have no parts.
  std::set<std::size_t> deferred{};
  OuterLinks outer{};      ///< if the tiles overlap in a cache
  bool is_given = false;   ///< in shared memory: the shape is the user's
  bool is_cached = false;  ///< the arrays stay in the caches from one time block to the next
  std::int64_t slice = 0;  ///< see TileSize

  [[nodiscard]] int steps() const { return static_cast<int>(parts.size()); }
  [[nodiscard]] TileSize size() const { return {shape, steps(), slice}; }
  [[nodiscard]] bool is_scratch(int field) const { return std::ranges::count(scratch, field) > 0; }
  [[nodiscard]] bool is_independent() const { return order == TileOrder::independent; }

  /// The slowest axis that tiles cut, and the slowest that they leave whole; -1 if there is none.
  [[nodiscard]] int last_cut_axis() const { return last_axis(true); }
  [[nodiscard]] int last_whole_axis() const { return last_axis(false); }

 private:
  [[nodiscard]] int last_axis(bool is_cut) const {
    int axis = shape.size() - 1;
    while (axis >= 0 && (shape[axis] > 0) != is_cut) --axis;
    return axis;
  }
};

}  // namespace weft::detail
