// Cost by tag. A tag covers all that leads to its node, up to the next tag of its kind.
#pragma once

#include <string>

#include "weft/ir/cost/cost_report.hpp"
#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/ir/program/grid.hpp"
#include "weft/ir/program/program.hpp"

namespace weft {

/// The cost of one cell of a large domain. A loop whose length is not a constant counts as one pass.
CostReport attribute_cost(const KernelFunction& function, const std::string& kind);

/// The cost of one step, statement by statement. Both sides of a condition count, and `repeat_until` as one pass.
CostReport attribute_cost(const Program& program, const std::string& kind, const Grid& grid = {});

}  // namespace weft
