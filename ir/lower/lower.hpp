#pragma once

#include <span>

#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft::detail {

Body lower(std::span<const Assignment> assignments, const CreateKernelConfig& config);

}  // namespace weft::detail
