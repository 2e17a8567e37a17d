// Composes subscripts, and drops what a box of cells does not need of them.
//
//   read_at(u.at(floor_mod(coord(0) - 1, n)), {max(coord(0), 2)})      in 2:n is      u(-1)
//   where(coord(0) < n, cast(f64, a), cast(f64, b))                    in 0:n is      cast(f64, a)
#pragma once

#include <span>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/formula/assignment.hpp"
#include "weft/ir/formula/expr.hpp"

namespace weft::detail {

/// The formula of the cell at these coordinates. Only `simplify_subscripts` takes it, and no kernel does.
Expr read_at(const Expr& value, std::span<const Expr> coordinates);
bool has_read_at(std::span<const Assignment> assignments);

struct Simplified {
  Box cells;  ///< where they hold
  std::vector<Assignment> assignments;
};

/// Coordinates must be of type i64. If it `narrows`, the result may hold in some of the cells only, and is simpler for
/// it.
Simplified simplify_subscripts(std::span<const Assignment> assignments, const Box& cells, bool narrows = false);
Expr simplify_subscripts(const Expr& formula, const Box& cells);

}  // namespace weft::detail
