// How the kernels of a tile meet memory.
//
// The first kernel of a step would wait for all the arrays, and leave memory idle while the others compute. So where
// a tile stays in a core's cache, the kernels share the arrays out, and each fetches its own for the next tile.
#pragma once

#include <map>

#include "weft/sim/executors/cpu/window_layout.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::detail {

struct KernelTraffic {
  CpuUse first_use = CpuUse::tiles;  ///< that of its first part in a tile
  std::map<int, Index> fetches{};    ///< by field. See FieldHint.
};

/// For each link of the chain.
std::vector<KernelTraffic> tile_traffic(const Plan& plan, const TiledTask& tiled, const TileGrid& grid,
                                        const WindowLayout& windows, const CpuProperties& machine);

}  // namespace weft::detail
