#pragma once

#include <span>

#include "weft/ir/core/buffer.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// Checks each buffer against its field, and that no written one overlaps another.
void check_buffers(const Body& body, std::span<const Buffer> buffers, DType index_type, bool are_parts = false);

}  // namespace weft::detail
