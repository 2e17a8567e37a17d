// A literal takes the type of its context, but is never silently another number there.
#pragma once

#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {

/// The value in that type. Throws if an integer cannot hold it, or, unless `is_cast`, a float only as 0 or infinity.
Scalar literal_in(DType type, Scalar value, bool is_cast = false);

/// Throws if an operation on literals has been folded to 0 or infinity for want of range.
void check_folded(const BodyBuilder& builder, Op op, std::span<const NodeId> operands, NodeId result, bool flushes);

}  // namespace weft::detail
