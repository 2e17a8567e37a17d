// An array of the user's has no room for a deep halo. So while many steps in a row run in time blocks, a working copy
// that has room stands in for it. Nothing but those steps ever sees the copy.
//
//   run(100)    copy in, 100 steps in time blocks, copy out
//   run(2)      2 steps alone, in the user's array
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Applied statements run once, on arrays that they cannot replace. Ranks hold each other's cells in their halos.
inline bool may_work_on_copies(const Plan& plan) { return !plan.is_applied && plan.grid.sharing() == nullptr; }

/// Sets the `least_steps` of each task that has working copies.
void price_working_copies(Plan& plan);

}  // namespace weft::detail
