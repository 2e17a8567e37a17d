// Exact derivatives of formulas, for Jacobians, Newton steps and adjoints.
#pragma once

#include "weft/ir/formula/field.hpp"
#include "weft/ir/formula/symbol.hpp"

namespace weft {

/// The derivative with respect to a symbol or to one element of a field, as a real number. It sees through the
/// `let`s of the kernel that uses it. Conditions, indices, rounding, integer operations and other symbols are
/// constants.
Expr diff(const Expr& value, const Symbol& variable);
Expr diff(const Expr& value, const Access& variable);

}  // namespace weft
