#include "weft/dsl/adjoint/stages.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/statement_node.hpp"

namespace weft::detail::adjoint {
namespace {

bool spans_kernel(const ExprNode& node, int rank) {
  return node.op == Op::load && !node.as<LoadOf>().absolute && node.as<LoadOf>().field.rank() == rank &&
         node.as<LoadOf>().field.options().axes.empty();
}

/// Whether each component of the field is used at one offset, apart from the axis of a sweep.
bool stays_in_cell(const Field& field, const std::vector<Expr>& nodes, const Domain& domain) {
  std::map<Index, Index> offsets;
  int uses = 0;
  bool has_computed_subscript = false;
  for (const Expr& expr : nodes) {
    const ExprNode& node = expr.node();
    if (node.op != Op::load || node.as<LoadOf>().field != field) continue;
    if (!spans_kernel(node, domain.box.rank())) return false;
    ++uses;
    const std::optional<Index> subscripts = constant_subscripts(node);
    has_computed_subscript = has_computed_subscript || !subscripts;
    if (!subscripts) continue;
    Index offset(std::vector(subscripts->begin(), subscripts->begin() + field.rank()));
    if (domain.sweep) offset[domain.sweep->axis] = 0;
    const Index component(std::vector(subscripts->begin() + field.rank(), subscripts->end()));
    if (offsets.try_emplace(component, offset).first->second != offset) return false;
  }
  return !has_computed_subscript || uses == 1;
}

}  // namespace

void append(Statements& statements, const Statements& more) {
  statements.insert(statements.end(), more.begin(), more.end());
}

Statement stage_over(const Domain& domain, std::vector<Assignment> assignments, std::string name) {
  const std::vector<Expr> nodes = post_order(formulas_of(assignments));
  StageOptions options{.name = std::move(name), .index_field = domain.list, .sweep = domain.sweep};
  const int rank = domain.box.rank();
  if (!domain.list) options.box = domain.box;
  if (!domain.list && std::ranges::none_of(nodes, [&](const Expr& expr) { return spans_kernel(expr.node(), rank); }))
    options.iteration_slice.resize(rank);
  // The promise keeps a stage from being fused, so it is made only where the race check would need it.
  for_each_assignment(assignments, [&](const AssignmentNode& node) {
    const auto* assign = std::get_if<Assign>(&node.action);
    if (assign != nullptr && (domain.list || !stays_in_cell(assign->target.node().as<LoadOf>().field, nodes, domain)))
      options.assume_independent = true;
  });
  if (assignments.size() > 1) assignments = {group_of(Ordering::simultaneous, std::move(assignments))};
  return stage(std::move(assignments), std::move(options));
}

Domain domain_in(const Field& field, const Box& cells) {
  return {along_kernel(cells, field, field.rank() == 0 ? 0 : kernel_axis(field, field.rank() - 1) + 1)};
}

Expr zero_of(DType type) { return cast(loaded_type(type), 0); }

Expr own_element(const Field& field, int component) {
  const Index lower = with_component({}, field, component).lower;
  return element_of(field, {}, lower);
}

std::vector<Expr> own_cell(int rank) {
  std::vector<Expr> cell;
  cell.reserve(rank);
  for (int axis = 0; axis < rank; ++axis) cell.push_back(coord(axis));
  return cell;
}

std::optional<Expr> lies_in(std::span<const Expr> indices, const Box& range, const BoxSet& region) {
  if (region.contains(range)) return std::nullopt;
  std::optional<Expr> any;
  for (const Box& box : region) {
    if (!intersects(box, range)) continue;
    Expr inside = true;
    for (int axis = range.rank(); axis-- > 0;) {
      if (box.lower[axis] > range.lower[axis]) inside = inside && indices[axis] >= box.lower[axis];
      if (box.upper[axis] < range.upper[axis]) inside = inside && indices[axis] < box.upper[axis];
    }
    any = any ? *any || inside : inside;
  }
  return any.value_or(false);
}

Expr masked(const std::optional<Expr>& condition, const Expr& value) {
  return condition ? where(*condition, value, 0) : value;
}

std::vector<Expr> substituted(std::span<const Expr> roots, const Replacement& rule) {
  std::unordered_map<const ExprNode*, Expr> done;
  const auto results_for = [&](std::span<const Expr> exprs) {
    std::vector<Expr> results;
    results.reserve(exprs.size());
    for (const Expr& expr : exprs) results.push_back(done.at(&expr.node()));
    return results;
  };
  const auto is_same = [](const Expr& a, const Expr& b) { return &a.node() == &b.node(); };
  for (const Expr& expr : post_order(roots)) {
    const ExprNode& node = expr.node();
    std::vector<Expr> operands = results_for(node.operands);
    std::optional<Expr> result = rule(expr, operands);
    if (!result && !std::ranges::equal(operands, node.operands, is_same))
      result = make_expr(node.op, std::move(operands), node.payload);
    done.emplace(&node, result.value_or(expr));
  }
  return results_for(roots);
}

Expr with_symbol(const Expr& formula, const Symbol& symbol, const Expr& value) {
  const auto replace = [&](const Expr& expr, const std::vector<Expr>& /*operands*/) -> std::optional<Expr> {
    const ExprNode& node = expr.node();
    if (node.op == Op::input && node.as<Symbol>().same_as(symbol)) return value;
    if (node.op == Op::reduce && node.as<ReduceOver>().index.same_as(symbol)) return expr;
    return std::nullopt;
  };
  return substituted({&formula, 1}, replace).front();
}

Expr evaluated_at(const Expr& formula, std::span<const Expr> cell) {
  const auto move = [&](const Expr& expr) {
    const ExprNode& node = expr.node();
    if (node.op == Op::coord) return cell[node.as<CoordOf>().axis];
    if (node.op != Op::load || node.as<LoadOf>().absolute) return expr;
    const Field& field = node.as<LoadOf>().field;
    std::vector<Expr> subscripts = node.operands;
    for (int dimension = 0; dimension < field.rank(); ++dimension)
      subscripts[dimension] = cell[kernel_axis(field, dimension)] + subscripts[dimension];
    return make_expr(Op::load, std::move(subscripts), LoadOf{field, true});
  };
  return rewrite({&formula, 1}, move).front();
}

}  // namespace weft::detail::adjoint
