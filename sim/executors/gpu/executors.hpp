// The executors of the tasks that only plans for a GPU have.
#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

std::unique_ptr<Executor> make_graph_executor(const QueuedTask& task, Workspace& workspace);

/// For overlapped and for independent tiles in shared memory, and for tiles in the memory of a card.
std::unique_ptr<Executor> make_fused_executor(const TiledTask& task, Workspace& workspace);
std::unique_ptr<Executor> make_column_executor(const TiledTask& task, Workspace& workspace);
std::unique_ptr<Executor> make_stream_executor(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
