#pragma once

#include <optional>
#include <span>

#include "weft/ir/formula/expr.hpp"

namespace weft::detail {

/// A derivative. It is unset where nothing depends on the variable, so that no term is ever multiplied by 0.
using Tangent = std::optional<Expr>;

/// Whether a change in this operand of `value` can change it smoothly.
bool is_smooth_in(const Expr& value, int operand);

/// The derivative of `value`, from those of its operands.
Tangent chain_rule(const Expr& value, std::span<const Tangent> operands);

}  // namespace weft::detail
