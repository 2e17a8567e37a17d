#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Makes the plan of the whole grid into that of one process: its own cells of each kernel, and the exchanges that
/// they need. Every process works out the needs of all, so what one sends is what another expects.
void share_plan(Plan& plan);

}  // namespace weft::detail
