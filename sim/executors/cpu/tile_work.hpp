// The kernels of a time block, ready for its tiles.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weft/jit/cpu/tile_launch.hpp"
#include "weft/plan/plan.hpp"
#include "weft/sim/executors/cpu/window_layout.hpp"

namespace weft::detail {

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
  Index scale{};  ///< see TilePart
  Index image{};  ///< see TilePart
  const PartWindows* windows = nullptr;
  std::vector<std::pair<int, int>> scratch{};  ///< the windows that stand in, by position among the kernel's fields
  int first_total = -1;                        ///< unless its reductions are of no use
};

struct TileWork {
  std::vector<ReadyPart> before{};  ///< see OuterLinks
  std::vector<ReadyPart> parts{};
  std::vector<ReadyPart> after{};
  std::vector<std::size_t> step_ends{};  ///< among the parts
  std::vector<Total> totals{};           ///< empty ones before the time block
};

}  // namespace weft::detail
