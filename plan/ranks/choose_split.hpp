#pragma once

#include "weft/plan/make_plan.hpp"

namespace weft::detail {

/// The request with the user's arrays described as the whole fields of which they are this process's parts.
PlanRequest with_whole_arrays(PlanRequest request);

/// Says which fields are split, and settles the plan's grid on a split that its kernels allow, or throws.
void choose_split(Plan& plan, const PlanRequest& request);

}  // namespace weft::detail
