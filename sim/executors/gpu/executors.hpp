// The executors of the tasks that only plans for a GPU have.
#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

std::unique_ptr<Executor> make_graph_executor(const QueuedTask& task, Workspace& workspace);

/// For joined columns and for a pipeline outside a QueuedTask, as ranks and a profile need them.
std::unique_ptr<Executor> make_graph_executor(const TiledTask& task, Workspace& workspace);
std::unique_ptr<Executor> make_pipeline_executor(const TiledTask& task, Workspace& workspace);

/// For tiles in the memory of a card.
std::unique_ptr<Executor> make_stream_executor(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
