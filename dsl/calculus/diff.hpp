// Exact derivatives of formulas, for Jacobians, Newton steps and adjoints.
#pragma once

#include "weft/ir/formula/field.hpp"
#include "weft/ir/formula/symbol.hpp"

namespace weft {

/// The derivative with respect to a symbol or to one element of a field, as a real number. Conditions, indices,
/// rounding and integer operations count as constants, and so do other symbols, those of `let` included.
Expr diff(const Expr& value, const Symbol& variable);
Expr diff(const Expr& value, const Access& variable);

}  // namespace weft
