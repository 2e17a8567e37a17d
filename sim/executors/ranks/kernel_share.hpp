// What a process's share of a kernel means for its calls.
#pragma once

#include <span>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The processes whose totals make up the kernel's reductions into symbols. None if this one has them alone.
std::vector<int> partners_of(const Plan& plan, const KernelTask& task);

/// Whether it reduces into a field, and other processes have cells of the same elements.
bool shares_reduction(const KernelTask& task);

/// Whether the process has no part in the kernel, with these values of its symbols.
bool runs_elsewhere(const Plan& plan, const KernelTask& task, std::span<const Scalar> symbols);

/// What one of the processes on this machine may keep in a last cache of that size.
std::int64_t share_of_last_cache(const Grid& grid, std::int64_t bytes);

}  // namespace weft::detail
