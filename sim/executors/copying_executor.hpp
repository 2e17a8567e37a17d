#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

/// Runs the task's time blocks in its working copies, and fewer steps than pay for those alone. `make_tiles` is called
/// when they are first needed.
std::unique_ptr<Executor> make_copying_executor(const TiledTask& task, Workspace& workspace,
                                                std::function<std::unique_ptr<Executor>()> make_tiles);

}  // namespace weft::detail
