// Within a time block no message can be sent. So a process also computes the cells beside its own that its later
// steps read, from a halo that is deep enough for the whole time block.
#pragma once

#include "weft/plan/ranks/shares.hpp"

namespace weft::detail {

/// A process's share of a time block.
struct ClippedTiles {
  std::vector<std::vector<std::vector<TilePart>>> parts{};
  std::vector<Patch> fetched{};  ///< the cells of other owners that it needs when a time block of any length starts
  std::vector<Box> touched{};    ///< for each field
};

ClippedTiles clip_tiles(const Shares& shares, int process, const TiledTask& tiled);

}  // namespace weft::detail
