// Runs kernels tile by tile on the CPU's threads.
//
// The tiles along the slowest tiled axis form a column. If they are skewed, one thread walks it. Threads then take
// columns in rising order, and each stays behind the columns below its own. So a team of any size gets through, and in
// the same order of dependences. Other columns are cut into pieces, which run in any order.
#pragma once

#include "weft/sim/executors/cpu/tile_work.hpp"

namespace weft::detail {

void run_tiles(const TileGrid& grid, const WindowLayout& windows, const Schedule& schedule, int threads,
               TileWork& work);

}  // namespace weft::detail
