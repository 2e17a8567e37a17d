// A Program that fills its ghosts at the end of a step reads them in the next, so its first step needs them from
// somewhere. In `{next() = u(1), swap_buffers(u, next), fill_ghosts(u, Periodic{})}`, the last statement gives them.
#pragma once

#include <set>

#include "weft/plan/plan.hpp"

namespace weft::detail {

enum class StepEnd : std::uint8_t {
  start,
  finish,
  finish_of_none,  ///< before step 0, where `time_step()` has no value
};

/// The boundary statements that would give these fields the same ghosts if they ran at that end of the step, since
/// nothing in between changes what they read. They leave each array with its field.
Program standing_boundaries(const Plan& plan, const std::set<int>& fields, StepEnd end);

}  // namespace weft::detail
