#pragma once

#include <memory>

#include "weft/sim/executors/executor.hpp"

namespace weft::detail {

/// The same Executor, adding its runs and their time to `time`. On a GPU it waits for each.
std::unique_ptr<Executor> timed_executor(std::unique_ptr<Executor> step, TaskTime& time, Workspace& workspace);

}  // namespace weft::detail
