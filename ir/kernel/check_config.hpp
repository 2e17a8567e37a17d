#pragma once

#include "weft/ir/kernel/config.hpp"

namespace weft::detail {

/// Refuses options that are out of range, that contradict each other, or that a kernel of this rank cannot honour.
void check_config(const CreateKernelConfig& config, int rank);

}  // namespace weft::detail
