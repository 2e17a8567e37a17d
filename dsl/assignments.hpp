// The assignments besides `field() = value`.
#pragma once

#include <variant>
#include <vector>

#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/formula/field.hpp"
#include "weft/ir/formula/symbol.hpp"

namespace weft {

/// Captures the value here; later assignments read it as `name`. An untyped symbol takes the value's type.
Assignment let(const Symbol& name, const Expr& value);

/// Each member reads what the earlier ones wrote.
Assignment in_order(std::vector<Assignment> members);

/// Each member reads what was there before the group.
Assignment simultaneous(std::vector<Assignment> members);

/// The members store and reduce only in cells where the condition holds.
Assignment when(const Expr& condition, std::vector<Assignment> members);
Assignment when(const Expr& condition, const Assignment& member);

/// Adds atomically, so that many cells may add to one element.
Assignment add_into(const Access& target, const Expr& value);

/// A symbol receives a reduction over all cells. A field that spans only some axes receives one over the others.
using ReductionTarget = std::variant<Symbol, Access>;

Assignment set_sum(const ReductionTarget& target, const Expr& value);
Assignment set_product(const ReductionTarget& target, const Expr& value);
Assignment set_min(const ReductionTarget& target, const Expr& value);
Assignment set_max(const ReductionTarget& target, const Expr& value);
Assignment set_any(const ReductionTarget& target, const Expr& value);
Assignment set_all(const ReductionTarget& target, const Expr& value);

}  // namespace weft
