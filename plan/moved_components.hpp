// For costs. A kernel that uses `tape()[slot]` may touch any component, but each call moves only one.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The end of as many of the access's components as a call moves.
int end_of_moved(const Plan& plan, const KernelTask& task, const FieldAccess& access);

}  // namespace weft::detail
