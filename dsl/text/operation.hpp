#pragma once

#include <span>

#include "weft/dsl/text/value.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft::detail::text {

/// What C++ would make of the operation: a number if all operands are plain numbers, and otherwise a formula.
Value operate(Op op, std::span<const Value> operands, const Span& where);

}  // namespace weft::detail::text
