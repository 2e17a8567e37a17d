// Cost by tag. A tag covers all that leads to its node, up to the next tag of its kind.
#pragma once

#include <string>

#include "weft/ir/cost/cost_report.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

/// The cost of one cell of a large domain. A loop whose length is not a constant counts as one pass.
CostReport attribute_cost(const KernelFunction& function, const std::string& kind);

}  // namespace weft
