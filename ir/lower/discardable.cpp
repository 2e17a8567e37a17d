#include "weft/ir/lower/discardable.hpp"

#include <algorithm>

#include "weft/ir/core/word_hash.hpp"

namespace weft::detail {
namespace {

using FormulaNodes = std::vector<const ExprNode*>;

std::size_t but_indices(const ExprNode& node) { return node.op == Op::load ? 0 : node.operands.size(); }
bool is_junction(Op op) { return op == Op::logical_and || op == Op::logical_or; }

std::size_t but_choices(const ExprNode& node) {
  if (node.op == Op::select) return 1;
  return is_junction(node.op) ? 0 : node.operands.size();
}

/// A hash of each formula, so that it does not matter which parts they share. If two collide, a call may refuse an
/// index that is discarded.
std::unordered_map<const ExprNode*, std::uint64_t> spellings_of(std::span<const Expr> in_post_order) {
  std::unordered_map<const ExprNode*, std::uint64_t> spellings;
  for (const Expr& expr : in_post_order) {
    const ExprNode& node = expr.node();
    WordHash hash;
    const auto add_name = [&](const std::string& name) { hash.add(std::hash<std::string>{}(name)); };
    hash.add(static_cast<std::uint64_t>(node.op));
    if (node.op == Op::constant) hash.add(node.as<Scalar>().bits());
    if (node.op == Op::coord) hash.add(node.as<CoordOf>().axis);
    if (node.op == Op::input) add_name(node.as<Symbol>().name());
    if (node.op == Op::lookup) add_name(node.as<Table>().name());
    if (node.op == Op::load) add_name(node.as<LoadOf>().field.name() + (node.as<LoadOf>().absolute ? "." : "("));
    for (const Expr& operand : node.operands) hash.add(spellings.at(&operand.node()));
    spellings.emplace(&node, hash.value());
  }
  return spellings;
}

void collect_roots(const Assignment& assignment, bool is_conditional, FormulaNodes& used, FormulaNodes& conditions) {
  std::visit(
      [&]<class Action>(const Action& action) {
        if constexpr (std::is_same_v<Action, Group>) {
          if (action.condition) conditions.push_back(&action.condition->node());
          if (action.condition && !is_conditional) used.push_back(&action.condition->node());
          for (const Assignment& member : action.members)
            collect_roots(member, is_conditional || action.condition, used, conditions);
        } else if constexpr (!std::is_same_v<Action, Let>) {
          if (is_conditional) return;
          used.push_back(&action.value.node());
          if constexpr (requires { action.target; }) used.push_back(&action.target.node());
        }
      },
      assignment.node().action);
}

/// The nodes that the roots reach through `let` and through as many of each node's first operands as `followed` says.
template <class Followed>
std::unordered_set<const ExprNode*> reached_from(FormulaNodes pending, const Survey& survey, const Followed& followed) {
  std::unordered_set<const ExprNode*> reached;
  while (!pending.empty()) {
    const ExprNode& node = *pending.back();
    pending.pop_back();
    if (!reached.insert(&node).second) continue;
    for (const Expr& operand : std::span(node.operands).first(followed(node))) pending.push_back(&operand.node());
    if (node.op != Op::input) continue;
    const auto definition = survey.let_values.find(node.as<Symbol>().identity());
    if (definition != survey.let_values.end()) pending.push_back(&definition->second.node());
  }
  return reached;
}

}  // namespace

Discardable::Discardable(std::span<const Assignment> assignments, const Survey& survey) : survey_(survey) {
  FormulaNodes used;
  FormulaNodes conditions;
  for (const Assignment& assignment : assignments) collect_roots(assignment, false, used, conditions);
  for (const Expr& expr : survey.nodes) {
    const ExprNode& node = expr.node();
    if (node.op == Op::select) conditions.push_back(&node.operands.front().node());
    if (is_junction(node.op)) conditions.push_back(&node);
  }
  if (conditions.empty()) return;
  const auto spellings = spellings_of(survey.nodes);
  std::unordered_set<std::uint64_t> always_used;
  for (const ExprNode* node : reached_from(std::move(used), survey, but_choices))
    always_used.insert(spellings.at(node));
  for (const auto& [node, spelling] : spellings) {
    if (node->op == Op::load && !always_used.contains(spelling)) discardable_.insert(node);
  }
  for (const ExprNode* node : reached_from(std::move(conditions), survey, but_indices)) {
    if (node->op == Op::coord) tested_axes_ |= with_axis(node->as<CoordOf>().axis);
    if (node->op == Op::input) tested_symbols_.insert(node->as<Symbol>().identity());
  }
}

bool Discardable::is_tested(const Expr& index) const {
  return std::ranges::any_of(reached_from({&index.node()}, survey_, but_indices), [&](const ExprNode* node) {
    if (node->op == Op::coord) return (tested_axes_ & with_axis(node->as<CoordOf>().axis)) != 0;
    return node->op == Op::input && tested_symbols_.contains(node->as<Symbol>().identity());
  });
}

}  // namespace weft::detail
