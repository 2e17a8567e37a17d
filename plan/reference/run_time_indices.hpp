// The planner works from the cells that a kernel touches. Where only the run can tell, the kernel's indices are made to
// keep to those that were planned for: `u(d)` to its stage's reach, and `u.at(i)` to the period, or else to the
// interior and the ghosts that hold a value.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

void confine_offsets(const Plan& plan, KernelTask& task);
void confine_indices(const Plan& plan, KernelTask& task);

}  // namespace weft::detail
