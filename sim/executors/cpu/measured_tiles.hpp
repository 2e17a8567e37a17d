#pragma once

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

/// Runs a chain on the CPU in the sizes that its trials ask for, times it, and keeps their verdict on disk.
std::unique_ptr<Executor> make_measured_executor(const TiledTask& task, Workspace& workspace);

}  // namespace weft::detail
