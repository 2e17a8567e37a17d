// The Steps of the tasks that only plans for a GPU have.
#pragma once

#include "weft/sim/executors/step.hpp"

namespace weft::detail {

std::unique_ptr<Step> make_queued_step(const QueuedTask& task, Workspace& workspace);

/// For a TiledTask with FusedSteps, JoinedColumns and StreamedBlocks.
std::unique_ptr<Step> make_fused_step(const TiledTask& task, Workspace& workspace);
std::unique_ptr<Step> make_column_step(const TiledTask& task, Workspace& workspace);
std::unique_ptr<Step> make_streamed_step(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
