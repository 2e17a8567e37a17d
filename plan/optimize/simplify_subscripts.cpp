#include "weft/plan/optimize/simplify_subscripts.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "weft/ir/access/subscripts.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/ir/program/stage_function.hpp"
#include "weft/plan/ranks/cuts.hpp"

namespace weft::detail {
namespace {

bool is_read_at(const ExprNode& node) { return node.op == Op::shift && !std::holds_alternative<Index>(node.payload); }

/// With one index for each depth, no loop captures the index of another.
const Symbol& index_at_depth(int depth) {
  static const std::vector<Symbol> indices = [] {
    std::vector<Symbol> all;
    while (std::ssize(all) <= limits::bound_indices)
      all.emplace_back(own_symbol_name("k" + std::to_string(all.size())), i64);
    return all;
  }();
  return indices[std::min(depth, limits::bound_indices)];
}

class Simplifier {
 public:
  Simplifier(const Box& cells, bool narrows) : subscripts_(cells, narrows) {
    for (int axis = 0; axis < cells.rank(); ++axis) cell_.site.push_back(Linear::of_atom(axis));
  }

  [[nodiscard]] const Box& cells() const { return subscripts_.cells(); }

  Expr simplified(const Expr& root) {
    std::vector<Visit> stack{{&root, intern(cell_)}};
    while (true) {
      if (std::optional<Visit> operand = next_operand(stack.back())) {
        const auto known = results_.find({&operand->expr->node(), operand->scope});
        known == results_.end() ? stack.push_back(std::move(*operand)) : stack.back().done.push_back(&known->second);
        continue;
      }
      const Visit& visit = stack.back();
      const Result& result = results_.try_emplace({&visit.expr->node(), visit.scope}, finish(visit)).first->second;
      stack.pop_back();
      if (stack.empty()) return formula_of(result);
      stack.back().done.push_back(&result);
    }
  }

 private:
  /// Where a formula is evaluated.
  struct Scope {
    std::vector<Linear> site{};
    std::vector<std::pair<const void*, Linear>> indices{};  ///< of the loops around it, by identity
    auto operator<=>(const Scope&) const = default;
  };

  /// At least one of the first two is set. A literal has both.
  struct Result {
    std::optional<Expr> expr{};
    std::optional<Linear> index{};
    std::set<std::string> tag_kinds{};     ///< that label this very value
    std::set<std::string> handed_kinds{};  ///< those of them that it had in the cell that it comes from
  };

  struct Visit {
    const Expr* expr;
    const Scope* scope;
    std::vector<const Result*> done{};
  };

  const Scope* intern(Scope scope) { return &*scopes_.insert(std::move(scope)).first; }

  static std::optional<bool> truth_of(const Result& result) {
    if (!result.expr || result.expr->node().op != Op::constant) return std::nullopt;
    return result.expr->node().as<Scalar>().bits() != 0;
  }

  /// The branch that a `where` is known to take. The other can go only if it has no say in the type.
  static const ExprNode* branch_taken(const Visit& visit) {
    const ExprNode& node = visit.expr->node();
    if (node.op != Op::select || visit.done.empty() || !truth_of(*visit.done[0])) return nullptr;
    const ExprNode& a = node.operands[1].node();
    const ExprNode& b = node.operands[2].node();
    if (a.op != Op::cast || b.op != Op::cast || a.as<DType>() != b.as<DType>()) return nullptr;
    return *truth_of(*visit.done[0]) ? &a : &b;
  }

  std::optional<Visit> next_operand(const Visit& visit) {
    const ExprNode& node = visit.expr->node();
    const std::size_t count = visit.done.size();
    if (const ExprNode* branch = branch_taken(visit))
      return count == 1 ? std::optional(Visit{branch->operands.data(), visit.scope}) : std::nullopt;
    if (count == node.operands.size() ||
        (node.op == Op::logical_and && count == 1 && truth_of(*visit.done[0]) == false))
      return std::nullopt;
    if ((node.op != Op::shift && node.op != Op::reduce) || count + 1 < node.operands.size())
      return Visit{&node.operands[count], visit.scope};
    Scope inner = *visit.scope;
    if (node.op == Op::reduce) {
      const Expr index = index_at_depth(static_cast<int>(inner.indices.size()));
      inner.indices.emplace_back(node.as<ReduceOver>().index.identity(),
                                 input(index, range_of(*visit.done[0]).lowest, range_of(*visit.done[1]).highest - 1));
    } else if (is_read_at(node)) {
      inner.site.clear();
      for (const Result* coordinate : visit.done) inner.site.push_back(index_of(*coordinate));
    } else {
      for (int axis = 0; axis < std::min<int>(node.as<Index>().size(), std::ssize(inner.site)); ++axis)
        inner.site[axis].offset += node.as<Index>()[axis];
    }
    return Visit{&node.operands.back(), intern(std::move(inner))};
  }

  [[nodiscard]] Subscripts::Range range_of(const Result& result) const {
    return result.index ? subscripts_.range(*result.index) : Subscripts::Range{-limits::coordinate, limits::coordinate};
  }

  Linear input(const Expr& value, std::int64_t lowest, std::int64_t highest) {
    Linear atom = subscripts_.input({lowest, highest});
    atoms_.emplace(atom.terms[0].first, value);
    return atom;
  }

  Linear index_of(const Result& result) {
    if (result.index) return *result.index;
    const auto [entry, is_new] = unknowns_.try_emplace(&result);
    if (is_new) entry->second = input(cast_to(i64, *result.expr), -limits::coordinate, limits::coordinate);
    return entry->second;
  }

  Result finish(const Visit& visit) {
    const ExprNode& node = visit.expr->node();
    const std::vector<const Result*>& done = visit.done;
    const auto handed_on = [](Result result) {
      result.handed_kinds = result.tag_kinds;
      return result;
    };
    if (const ExprNode* branch = branch_taken(visit))
      return handed_on({cast_to(branch->as<DType>(), formula_of(*done[1])), {}, done[1]->tag_kinds});
    if (node.op == Op::shift) return is_read_at(node) ? handed_on(*done.back()) : *done.back();
    if (node.op == Op::coord) return {.index = visit.scope->site.at(node.as<CoordOf>().axis)};
    if (node.op == Op::constant && node.as<Scalar>().dtype() == i64)
      return {*visit.expr, Linear{node.as<Scalar>().as<std::int64_t>()}};
    if (node.op == Op::input) return symbol(*visit.expr, *visit.scope);
    if (node.op == Op::load) return {load(node, visit.scope->site, done)};
    if (node.op == Op::tagged) return tagged(*done[0], node.as<Tag>());
    if (node.op == Op::logical_and && truth_of(*done.back()) == false) return {false};
    if (node.op == Op::logical_and && truth_of(*done[0]) && truth_of(*done[1])) return {true};
    // Arithmetic on literals alone takes its type from its context.
    if (done.size() == 2 && done[0]->index && done[1]->index && !(done[0]->expr && done[1]->expr)) {
      if (std::optional<Linear> value = subscripts_.apply(node.op, *done[0]->index, *done[1]->index))
        return info(node.op).kind == OpKind::comparison ? Result{value->offset != 0} : Result{.index = value};
    }
    std::vector<Expr> operands;
    operands.reserve(done.size());
    for (const Result* operand : done) operands.push_back(formula_of(*operand));
    if (node.op != Op::reduce) return {make_expr(node.op, std::move(operands), node.payload)};
    const Symbol& index = index_at_depth(static_cast<int>(visit.scope->indices.size()));
    return {make_expr(node.op, std::move(operands), ReduceOver{node.as<ReduceOver>().combine, index})};
  }

  Result symbol(const Expr& expr, const Scope& scope) {
    const auto& own = expr.node().as<Symbol>();
    for (const auto& [identity, index] : std::views::reverse(scope.indices)) {
      if (identity != own.identity()) continue;
      const DType type = own.dtype().value_or(i64);
      return type == i64 ? Result{.index = index} : Result{cast_to(type, formula_of(index))};
    }
    return {expr};
  }

  /// A tag ends at the next one of its kind, so it must not join one that the value brings from another cell.
  Result tagged(Result result, const Tag& tag) {
    if (result.handed_kinds.contains(tag.kind)) return result;
    result.tag_kinds.insert(tag.kind);
    return {formula_of(result).tagged(tag), {}, result.tag_kinds, result.handed_kinds};
  }

  /// Tiles follow offsets alone. So for a single layer of cells, a layer nearby is one too.
  [[nodiscard]] std::optional<std::int64_t> offset_along(int axis, const Linear& subscript) const {
    if (subscript.follows(axis)) return subscript.offset;
    if (!subscript.terms.empty() || axis >= cells().rank() || cells().extent(axis) != 1) return std::nullopt;
    const std::int64_t offset = subscript.offset - cells().lower[axis];
    return std::abs(offset) <= stencil_layers ? std::optional(offset) : std::nullopt;
  }

  Expr load(const ExprNode& node, const std::vector<Linear>& site, const std::vector<const Result*>& done) {
    const auto& [field, absolute] = node.as<LoadOf>();
    std::vector<Linear> at;
    Index offsets;
    bool by_offset = field.rank() == cells().rank() || !field.options().axes.empty() || field.rank() == 0;
    for (int k = 0; k < field.rank(); ++k) {
      at.push_back(absolute ? index_of(*done[k]) : site.at(kernel_axis(field, k)) + index_of(*done[k]));
      const std::optional<std::int64_t> offset = by_offset ? offset_along(kernel_axis(field, k), at[k]) : std::nullopt;
      by_offset = offset.has_value();
      offsets.push_back(offset.value_or(0));
    }
    std::vector<Expr> operands;
    operands.reserve(done.size());
    for (int k = 0; k < field.rank(); ++k) operands.push_back(by_offset ? Expr(offsets[k]) : formula_of(at[k]));
    for (const Result* component : std::span(done).subspan(at.size())) operands.push_back(formula_of(*component));
    return make_expr(Op::load, std::move(operands), LoadOf{field, !by_offset});
  }

  /// What has become a constant keeps the type of a coordinate.
  Expr formula_of(const Result& result) {
    if (result.expr) return *result.expr;
    return result.index->terms.empty() ? cast_to(i64, result.index->offset) : formula_of(*result.index);
  }

  Expr formula_of(const Linear& value) {
    std::optional<Expr> sum;
    for (const auto& [id, factor] : value.terms) {
      auto known = atoms_.find(id);
      if (known == atoms_.end()) {
        const auto& [op, a, b] = subscripts_.atom(id);
        known = atoms_.emplace(id, op == Op::coord ? coord_of(id) : binary(op, formula_of(a), formula_of(b))).first;
      }
      const Expr term = factor == 1 ? known->second : binary(Op::mul, known->second, factor);
      sum = sum ? binary(Op::add, *sum, term) : term;
    }
    if (!sum) return value.offset;
    return value.offset == 0 ? *sum : binary(Op::add, *sum, value.offset);
  }

  Subscripts subscripts_;
  Scope cell_;
  std::set<Scope> scopes_;
  std::map<std::pair<const ExprNode*, const Scope*>, Result> results_;
  std::map<const Result*, Linear> unknowns_;
  std::map<int, Expr> atoms_;
};

}  // namespace

Expr read_at(const Expr& value, std::span<const Expr> coordinates) {
  std::vector<Expr> operands(coordinates.begin(), coordinates.end());
  operands.push_back(value);
  return make_expr(Op::shift, std::move(operands));
}

bool has_read_at(std::span<const Assignment> assignments) {
  return std::ranges::any_of(post_order(formulas_of(assignments)),
                             [](const Expr& expr) { return is_read_at(expr.node()); });
}

Expr simplify_subscripts(const Expr& formula, const Box& cells) { return Simplifier(cells, false).simplified(formula); }

Simplified simplify_subscripts(std::span<const Assignment> assignments, const Box& cells, bool narrows) {
  Simplifier simplifier(cells, narrows);
  const std::vector<Expr> given = formulas_of(assignments);
  std::vector<Expr> formulas;
  formulas.reserve(given.size());
  for (const Expr& formula : given) formulas.push_back(simplifier.simplified(formula));
  return {simplifier.cells(), with_formulas(assignments, formulas, false)};
}

}  // namespace weft::detail
