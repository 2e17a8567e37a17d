#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

/// Runs a chain tile by tile, and as many of its repetitions in one time block as the size allows.
std::unique_ptr<Executor> make_tile_executor(const TiledTask& task, const TileSize& size, Workspace& workspace);

/// Runs the task's `alone`, or else its kernels one after another. Its scratch then has whole arrays for as long as the
/// executor lives.
std::unique_ptr<Executor> make_untiled_executor(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
