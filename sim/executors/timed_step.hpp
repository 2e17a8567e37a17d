#pragma once

#include <memory>

#include "weft/sim/executors/step.hpp"

namespace weft::detail {

/// The same Step, adding its runs and their time to `time`. On a GPU it waits for each.
std::unique_ptr<Step> timed_step(std::unique_ptr<Step> step, TaskTime& time, Workspace& workspace);

}  // namespace weft::detail
