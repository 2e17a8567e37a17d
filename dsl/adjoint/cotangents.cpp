#include "weft/dsl/adjoint/cotangents.hpp"

#include <algorithm>
#include <ranges>

#include "weft/dsl/calculus/chain_rule.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"

namespace weft::detail::adjoint {
namespace {

/// The positions of the operands that a node changes smoothly with.
std::vector<int> smooth_operands(const FlatKernel& kernel, NodeId id) {
  const Node& node = kernel.body[id];
  if (node.op == Op::reduce) return {1};
  std::vector<int> positions;
  for (int position = 0; position < std::ssize(node.operands) && node.operands[position] != no_node; ++position) {
    if (node.op != Op::lookup && is_smooth_in(kernel.formulas[id], position)) positions.push_back(position);
  }
  return positions;
}

class ReversePass {
 public:
  ReversePass(const FlatKernel& kernel, const std::vector<bool>& active)
      : kernel_(kernel), body_(kernel.body), active_(active) {}

  void add(NodeId id, const Cotangent& term) {
    if (!active_[id]) return;
    const auto [entry, is_new] = pending_.try_emplace(id, term);
    if (is_new) return;
    Cotangent& sum = entry->second;
    if (&sum.base.node() == &term.base.node()) {
      sum.factor = sum.factor.value_or(1.0) + term.factor.value_or(1.0);
    } else {
      sum = {sum.value() + term.value()};
    }
  }

  /// Users stand behind their operands, so the last node has all its terms.
  std::map<NodeId, Cotangent> run() {
    std::map<NodeId, Cotangent> leaves;
    while (!pending_.empty()) {
      auto entry = pending_.extract(std::prev(pending_.end()));
      const NodeId id = entry.key();
      if (body_[id].op == Op::load || body_[id].op == Op::input) {
        leaves.insert(std::move(entry));
        continue;
      }
      for (const int position : smooth_operands(kernel_, id)) {
        const NodeId operand = body_[id].operands[position];
        if (active_[operand]) add(operand, out_of_loops(id, operand, through(id, position, entry.mapped())));
      }
    }
    return leaves;
  }

 private:
  [[nodiscard]] Expr over_passes(NodeId index, Combine combine, const Expr& term) const {
    const auto [begin, end, unused] = body_[index].operands;
    return make_expr(Op::reduce, {kernel_.formulas[begin], kernel_.formulas[end], term},
                     ReduceOver{combine, kernel_.formulas[index].node().as<Symbol>()});
  }

  [[nodiscard]] bool is_uniform(const Expr& slope) const {
    if (const auto own = kernel_.nodes.find(&slope.node()); own != kernel_.nodes.end())
      return kernel_.is_uniform(own->second);
    return std::ranges::all_of(slope.node().operands, [&](const Expr& part) { return is_uniform(part); });
  }

  [[nodiscard]] Cotangent times(Cotangent cotangent, const Expr& slope) const {
    if (slope.node().op == Op::constant && slope.node().as<Scalar>() == Scalar(1.0)) return cotangent;
    if (is_uniform(slope)) {
      cotangent.factor = cotangent.factor ? *cotangent.factor * slope : slope;
    } else {
      cotangent.base = scaled(cotangent.value(), slope);
      cotangent.factor.reset();
    }
    return cotangent;
  }

  [[nodiscard]] Cotangent through(NodeId id, int position, const Cotangent& cotangent) const {
    const Node& node = body_[id];
    const Expr& formula = kernel_.formulas[id];
    if (node.op == Op::cast) return {cast(loaded_type(body_[node.operands[0]].type), cotangent.value())};
    if (const std::optional<Expr> first = takes_first(formula)) {
      const bool is_first = position + 2 == std::ssize(formula.node().operands);
      return {is_first ? where(*first, cotangent.value(), 0) : where(*first, 0, cotangent.value())};
    }
    if (node.op != Op::reduce) return times(cotangent, partial_slope(formula, position));
    const auto combine = static_cast<Combine>(node.payload);
    if (combine == Combine::sum) return cotangent;
    const auto reduce = [&](Combine how, const Expr& term) { return over_passes(node.operands[0], how, term); };
    return {scaled(cotangent.value(), reduction_slope(combine, kernel_.formulas[node.operands[1]], reduce))};
  }

  /// An operand that stays the same in a loop gets the sum over its passes.
  [[nodiscard]] Cotangent out_of_loops(NodeId user, NodeId operand, Cotangent cotangent) const {
    const NodeId own_index = body_[user].op == Op::reduce ? body_[user].operands[0] : no_node;
    const std::vector<NodeId> indices = free_indices(body_, std::array{user, own_index});
    for (const NodeId index : std::views::reverse(indices)) {
      if ((body_[operand].varies & with_bound_index(body_[index].index())) == 0)
        cotangent = {over_passes(index, Combine::sum, cotangent.value())};
    }
    return cotangent;
  }

  const FlatKernel& kernel_;
  const Body& body_;
  const std::vector<bool>& active_;
  std::map<NodeId, Cotangent> pending_;
};

}  // namespace

Expr Cotangent::value() const {
  if (!factor) return base;
  const auto is_unknown = [](const Expr& part) { return part.node().op == Op::input || part.node().op == Op::load; };
  return std::ranges::any_of(post_order({&*factor, 1}), is_unknown) ? scaled(base, *factor) : *factor * base;
}

Expr scaled(const Expr& cotangent, const Expr& slope) { return where(cotangent == 0, 0, cotangent * slope); }

std::vector<bool> active_nodes(const FlatKernel& kernel, const std::function<bool(NodeId)>& is_active) {
  std::vector<bool> active(kernel.body.nodes.size());
  for (NodeId id = 0; id < std::ssize(active); ++id) {
    const Node& node = kernel.body[id];
    if (!is_float(node.type)) continue;
    active[id] = node.op == Op::load || node.op == Op::input
                     ? is_active(id)
                     : std::ranges::any_of(smooth_operands(kernel, id),
                                           [&](int position) -> bool { return active[node.operands[position]]; });
  }
  return active;
}

std::map<NodeId, Cotangent> pull_back(const FlatKernel& kernel, const std::vector<bool>& active,
                                      const std::vector<std::pair<NodeId, Cotangent>>& seeds) {
  ReversePass pass(kernel, active);
  for (const auto& [id, cotangent] : seeds) pass.add(id, cotangent);
  return pass.run();
}

}  // namespace weft::detail::adjoint
