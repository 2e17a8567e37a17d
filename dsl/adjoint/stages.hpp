// The formulas and stages of the Programs that a gradient runs. Each stage names its cells, and there are no
// boundaries.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/ir/access/box_set.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::adjoint {

using Statements = std::vector<Statement>;

void append(Statements& statements, const Statements& more);

/// The cells of a kernel: a box, or the rows of a list that lie in it.
struct Domain {
  Box box{};
  std::optional<Field> list{};
  std::optional<Sweep> sweep{};
};

/// The assignments are simultaneous, and the caller knows that their cells are independent.
Statement stage_over(const Domain& domain, std::vector<Assignment> assignments, std::string name);

/// The domain of a stage over these cells of a field.
Domain domain_in(const Field& field, const Box& cells);

Expr zero_of(DType type);

/// The component with that number, in the cell itself.
Expr own_element(const Field& field, int component);

/// The coordinates of the cell itself.
std::vector<Expr> own_cell(int rank);

/// Whether the indices, which lie in `range`, lie in the region. Nothing if they always do.
std::optional<Expr> lies_in(std::span<const Expr> indices, const Box& range, const BoxSet& region);

/// The value where the condition holds or there is none, and 0 elsewhere.
Expr masked(const std::optional<Expr>& condition, const Expr& value);

/// Like `rewrite`, but the rule is given each node as it was, beside its new operands. It may leave the node alone.
using Replacement = std::function<std::optional<Expr>(const Expr& original, const std::vector<Expr>& operands)>;
std::vector<Expr> substituted(std::span<const Expr> roots, const Replacement& rule);

/// With `value` for the symbol, except within the loops that bind it.
Expr with_symbol(const Expr& formula, const Symbol& symbol, const Expr& value);

/// The formula, which has no shifts, as the cell with these coordinates would evaluate it.
Expr evaluated_at(const Expr& formula, std::span<const Expr> cell);

}  // namespace weft::detail::adjoint
