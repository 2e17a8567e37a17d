#pragma once

#include <cstdint>
#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Where the tiles along an axis begin, and then where the last ends, in skewed coordinates.
///
/// A thread walks the slowest tiled axis behind the thread beside it, so each is as slow as the slowest. The skew
/// empties the outermost tiles of the other axes, so those are cut into equal work, and only about the `shape`.
std::vector<std::int64_t> tile_edges(const TiledTask& tiled, const TileSize& size, int axis);

}  // namespace weft::detail
