#pragma once

#include "weft/sim/executors/step.hpp"

namespace weft::detail {

/// Runs a chain tile by tile, and as many of its repetitions in one pass as the plan allows.
std::unique_ptr<Step> make_tiled_step(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
