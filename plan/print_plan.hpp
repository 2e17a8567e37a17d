#pragma once

#include <functional>
#include <iosfwd>
#include <optional>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// How many cells of a row a kernel computes at once, if that is known.
using VectorWidth = std::function<std::optional<int>(const KernelTask&)>;

/// Prints the arrays, what runs and what that takes, and the reason for each decision.
void print_plan(std::ostream& out, const Plan& plan, const VectorWidth& width = {});

}  // namespace weft::detail
