// What the choice of tiles must heed where processes share the grid. On other grids these change nothing.
#pragma once

#include "weft/plan/schedule/deep_halos.hpp"

namespace weft::detail {

/// Why the kernel cannot run in tiles, if it cannot.
std::string obstacle_among_ranks(const Plan& plan, const KernelTask& task);

/// `lay_out_pass`, for a pass that `clip_pass` can then share out.
DeepHalos lay_out_shared_pass(const Plan& plan, const std::vector<int>& axes, int steps, TiledTask& tiled);

/// The fraction of the cells that one process has.
double share_of_grid(const Grid& grid);

/// The most steps of a pass before processes compute too many of each other's cells.
int steps_worth_sharing(const Grid& grid, const TiledTask& tiled);

}  // namespace weft::detail
