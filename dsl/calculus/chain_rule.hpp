// The one table of derivatives. `diff` applies it forward, and the adjoint of a run in reverse.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "weft/ir/formula/combine.hpp"
#include "weft/ir/formula/expr.hpp"

namespace weft::detail {

/// A derivative. It is unset where nothing depends on the variable, so that no term is ever multiplied by 0.
using Tangent = std::optional<Expr>;

/// Whether a change in this operand of `value` can change it smoothly.
bool is_smooth_in(const Expr& value, int operand);

/// The derivative of an arithmetic operation or a function by one of its operands.
Expr partial_slope(const Expr& f, int operand);

/// If the value is one of its last two operands, as that of `where` or `min` is: whether it is the first of them.
std::optional<Expr> takes_first(const Expr& value);

/// The derivative of a reduction by one of its terms. `reduce` makes a reduction over the same terms.
Expr reduction_slope(Combine combine, const Expr& term, const std::function<Expr(Combine, const Expr&)>& reduce);

/// The derivative of `value`, from those of its operands.
Tangent chain_rule(const Expr& value, std::span<const Tangent> operands);

}  // namespace weft::detail
