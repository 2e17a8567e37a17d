#include "weft/ir/formula/deferred.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weft::detail {
namespace {

bool is_unsettled(const Expr& formula) { return formula.node().unsettled; }

/// What a node is settled from.
const std::vector<Expr>& sources_of(const ExprNode& node) {
  return node.deferred ? node.deferred->formulas : node.operands;
}

}  // namespace

LetScope::LetScope(std::span<const Assignment> kernel) {
  for (const Expr& expr : post_order(formulas_of(kernel))) {
    if (const auto* symbol = std::get_if<Symbol>(&expr.node().payload)) names_.insert(symbol->name());
    if (const auto* load = std::get_if<LoadOf>(&expr.node().payload)) names_.insert(load->field.name());
  }
  bool has_order = false;
  for (std::vector pending(kernel.begin(), kernel.end()); !pending.empty();) {
    const Assignment assignment = pending.back();
    pending.pop_back();
    std::visit(
        [&]<class Action>(const Action& action) {
          if constexpr (std::is_same_v<Action, Group>) {
            has_order = has_order || action.ordering == Ordering::in_order;
            pending.insert(pending.end(), action.members.begin(), action.members.end());
          } else if constexpr (requires { action.symbol; }) {
            names_.insert(action.symbol.name());
          } else {
            written_in_order_.insert(action.target.node().template as<LoadOf>().field.identity());
          }
        },
        assignment.node().action);
  }
  if (!has_order) written_in_order_.clear();
}

const Expr* LetScope::value_of(const Symbol& symbol) const {
  const auto found = values_.find(symbol.identity());
  return found == values_.end() ? nullptr : &found->second;
}

Symbol LetScope::capture_beside(const Symbol& origin, const Expr& value) {
  std::string name = origin.name() + "_slope";
  for (int number = 2; !names_.insert(name).second; ++number) name = origin.name() + "_slope" + std::to_string(number);
  const Symbol symbol(name);
  values_.emplace(symbol.identity(), value);
  // One capture may read another, so all that stem from one `let` keep the order in which they were made.
  const void* root = roots_.try_emplace(origin.identity(), origin.identity()).first->second;
  roots_.emplace(symbol.identity(), root);
  captures_[root].push_back(symbol);
  return symbol;
}

bool LetScope::may_change(const Expr& formula) const {
  return !written_in_order_.empty() && std::ranges::any_of(post_order(std::array{formula}), [&](const Expr& expr) {
    return expr.node().op == Op::load && written_in_order_.contains(expr.node().as<LoadOf>().field.identity());
  });
}

Expr LetScope::result_of(const Expr& formula) const {
  return is_unsettled(formula) ? results_.at(&formula.node()) : formula;
}

void LetScope::settle(const Expr& formula) {
  const auto is_open = [&](const Expr& expr) { return is_unsettled(expr) && !results_.contains(&expr.node()); };
  for (std::vector pending{formula}; !pending.empty();) {
    const Expr next = pending.back();
    const ExprNode& node = next.node();
    const std::size_t waiting = pending.size();
    if (is_open(next)) std::ranges::copy_if(sources_of(node), std::back_inserter(pending), is_open);
    if (pending.size() > waiting) continue;
    pending.pop_back();
    if (!is_open(next)) continue;
    std::vector<Expr> sources = sources_of(node);
    for (Expr& source : sources) source = result_of(source);
    results_.emplace(&node, node.deferred ? node.deferred->settle(sources, *this)
                                          : make_expr(node.op, std::move(sources), node.payload));
  }
}

/// Groups nest only to a small limit.
void LetScope::settle(const Assignment& assignment) {
  std::visit(
      [&]<class Action>(const Action& action) {
        if constexpr (std::is_same_v<Action, Group>) {
          if (action.condition) settle(*action.condition);
          for (const Assignment& member : action.members) settle(member);
        } else {
          settle(action.value);
          if constexpr (requires { action.target; }) settle(action.target);
          if constexpr (std::is_same_v<Action, Let>) values_.emplace(action.symbol.identity(), result_of(action.value));
        }
      },
      assignment.node().action);
}

void LetScope::append(const Assignment& assignment, std::vector<Assignment>& list) const {
  AssignmentNode node = assignment.node();
  std::visit(
      [&]<class Action>(Action& action) {
        if constexpr (std::is_same_v<Action, Group>) {
          if (action.condition) action.condition = result_of(*action.condition);
          for (const Assignment& member : std::exchange(action.members, {})) append(member, action.members);
        } else {
          action.value = result_of(action.value);
          if constexpr (requires { action.target; }) action.target = result_of(action.target);
        }
      },
      node.action);
  list.emplace_back(std::move(node));
  const auto* let = std::get_if<Let>(&assignment.node().action);
  const auto found = captures_.find(let != nullptr ? let->symbol.identity() : nullptr);
  if (found == captures_.end()) return;
  for (const Symbol& symbol : found->second) list.emplace_back(AssignmentNode{Let{symbol, *value_of(symbol)}});
}

Expr deferred(std::vector<Expr> formulas, Settling settle) {
  LetScope none;
  const Expr result = settle(formulas, none);
  const auto is_symbol = [](const Expr& expr) { return expr.node().op == Op::input; };
  if (std::ranges::none_of(formulas, is_unsettled) && std::ranges::none_of(post_order(formulas), is_symbol))
    return result;
  const auto node = std::make_shared<ExprNode>(result.node().op, result.node().operands, result.node().payload);
  node->deferred = std::make_unique<Deferred>(Deferred{std::move(formulas), std::move(settle)});
  node->unsettled = true;
  return Expr(node);
}

std::vector<Assignment> settled(std::vector<Assignment> assignments) {
  if (std::ranges::none_of(formulas_of(assignments), is_unsettled)) return assignments;
  LetScope scope(assignments);
  for (const Assignment& assignment : assignments) scope.settle(assignment);
  std::vector<Assignment> result;
  for (const Assignment& assignment : assignments) scope.append(assignment, result);
  return result;
}

}  // namespace weft::detail
