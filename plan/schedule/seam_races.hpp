// A stage that updates a field in place reads the far end of a periodic axis from ghosts, which keep the old values. In
// a deep halo it updates those cells too. That is the same only if it never reads one that it updates: red-black orders
// qualify on an even period, and not on an odd one, whose two ends have one colour.
#pragma once

#include <vector>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// A field of which the task may touch, across the ends of these axes, an element that another of its cells writes.
std::optional<int> race_across_seams(const Plan& plan, const KernelTask& task, const std::vector<int>& axes);

}  // namespace weft::detail
