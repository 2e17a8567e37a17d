#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

/// Runs a chain tile by tile, and as many of its repetitions in one time block as the plan allows.
std::unique_ptr<Executor> make_tile_executor(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
