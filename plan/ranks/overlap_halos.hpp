#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Appends the exchange and the kernel that needs it. The cells that need none of it run while it is under way.
void append_overlapped(const Plan& plan, const std::shared_ptr<const Exchange>& exchange, const KernelTask& task,
                       Block& block);

}  // namespace weft::detail
