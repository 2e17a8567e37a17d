#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

/// Gathers the tasks that need nothing from the host into QueuedTasks, which a GPU replays as graphs.
void queue_tasks(Plan& plan, const PlanRequest& request);

}  // namespace weft::detail
