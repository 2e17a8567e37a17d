// The calls that a Simulation would make on a GPU, found without a card.
#pragma once

#include <optional>
#include <vector>

#include "weft/ir/cost/machine.hpp"
#include "weft/plan/plan.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::tool {

/// With the layout of the arrays that Weft would allocate. Nothing if the call depends on data or on symbols.
std::optional<Invocation> gpu_call_of(const detail::Plan& plan, const detail::KernelTask& task);

/// The symbols that change within the queue, if there is one, and so lie in the device's memory.
std::vector<int> resident_inputs(const detail::KernelTask& task, const detail::QueuedTask* queue);

/// The one kernel that the tasks become, in the layout that the planner proposes.
detail::FixedKernel print_as_one(const detail::Plan& plan, const detail::TiledTask& tiled,
                                 const detail::QueuedTask* queue, const detail::GpuProperties& card);

}  // namespace weft::tool
