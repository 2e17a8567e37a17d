// The passes for a GPU, each in the file of its name.
#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

/// Has one kernel take several steps of a stencil with swapped arrays, where memory is what limits it.
void fuse_steps(Plan& plan, const PlanRequest& request);

/// Has one kernel run the sweeps of a column one after another, with their temporaries in shared memory.
void join_columns(Plan& plan);

/// Gathers the tasks that need nothing from the host into QueuedTasks.
void queue_tasks(Plan& plan, const PlanRequest& request);

/// Leaves the arrays on the host, and streams them through the device in blocks.
void stream_blocks(Plan& plan, const PlanRequest& request);

}  // namespace weft::detail
