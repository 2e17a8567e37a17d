#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Whether the formulas of both mean in one kernel what they meant apart: they have the same types and arithmetic, and
/// neither names by `let` or as a bound index a symbol that is a parameter of the other.
bool can_share_kernel(const KernelTask& a, const KernelTask& b);

/// Kernels are not grown past this, since the time to compile them rises faster than their size.
inline constexpr std::size_t most_planned_nodes = 3000;

}  // namespace weft::detail
