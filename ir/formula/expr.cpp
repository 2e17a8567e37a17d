#include "weft/ir/formula/expr.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft {
namespace detail {

ExprNode::ExprNode(Op operation, std::vector<Expr> inputs, Payload data)
    : op(operation),
      operands(std::move(inputs)),
      payload(std::move(data)),
      unsettled(std::ranges::any_of(operands, [](const Expr& operand) { return operand.node().unsettled; })) {}

ExprNode::~ExprNode() {
  // Only the outermost destructor on a thread releases operands, so a long chain cannot overflow the stack.
  using Orphans = std::vector<std::shared_ptr<const ExprNode>>;
  thread_local Orphans* outermost = nullptr;
  Orphans own;
  Orphans& orphans = outermost != nullptr ? *outermost : own;
  for (Expr& operand : operands) orphans.push_back(std::move(operand.node_));
  if (deferred) {
    for (Expr& formula : deferred->formulas) orphans.push_back(std::move(formula.node_));
  }
  if (outermost != nullptr) return;
  outermost = &own;
  while (!own.empty()) {
    const std::shared_ptr<const ExprNode> last = std::move(own.back());
    own.pop_back();
  }
  outermost = nullptr;
}

Expr make_expr(Op op, std::vector<Expr> operands, ExprNode::Payload payload) {
  return Expr(std::make_shared<ExprNode>(op, std::move(operands), std::move(payload)));
}

Expr within(const Expr& index, const Expr& lower, const Expr& upper, std::string field_name, std::string rule) {
  return make_expr(Op::within, {index, lower, upper}, IndexRule{std::move(field_name), std::move(rule)});
}

std::vector<Expr> post_order(std::span<const Expr> roots) {
  struct Visit {
    const Expr* expr;
    std::size_t next_operand = 0;
  };
  std::vector<Expr> order;
  std::unordered_set<const ExprNode*> seen;
  std::vector<Visit> stack;
  const auto enter = [&](const Expr& expr) {
    if (seen.insert(&expr.node()).second) stack.push_back({&expr});
  };
  for (const Expr& root : roots) {
    enter(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      const std::vector<Expr>& operands = visit.expr->node().operands;
      if (visit.next_operand < operands.size()) {
        enter(operands[visit.next_operand++]);
      } else {
        order.push_back(*visit.expr);
        stack.pop_back();
      }
    }
  }
  return order;
}

std::vector<Expr> rewrite(std::span<const Expr> roots, const std::function<Expr(const Expr&)>& rule) {
  std::unordered_map<const ExprNode*, Expr> done;
  const auto rewritten = [&](std::span<const Expr> exprs) {
    std::vector<Expr> result;
    result.reserve(exprs.size());
    for (const Expr& expr : exprs) result.push_back(done.at(&expr.node()));
    return result;
  };
  for (const Expr& expr : post_order(roots)) {
    const ExprNode& node = expr.node();
    std::vector<Expr> operands = rewritten(node.operands);
    const bool unchanged = std::ranges::equal(operands, node.operands,
                                              [](const Expr& a, const Expr& b) { return &a.node() == &b.node(); });
    done.emplace(&node, rule(unchanged ? expr : make_expr(node.op, std::move(operands), node.payload)));
  }
  return rewritten(roots);
}

}  // namespace detail

using detail::Op;

Expr Expr::literal(Scalar value) {
  if (is_integer(value.dtype())) value = value.fitted(i64).value_or(value);
  return detail::make_expr(Op::constant, {}, value);
}

Expr Expr::tagged(const Tag& tag) const { return detail::make_expr(Op::tagged, {*this}, tag); }

Symbol::Symbol(std::string name, std::optional<DType> dtype)
    : data_(std::make_shared<Data>(Data{std::move(name), dtype})) {
  if (data_->name.empty()) detail::fail("a symbol needs a name");
}

Symbol::operator Expr() const { return detail::make_expr(Op::input, {}, *this); }

Table::Table(std::string name, std::vector<Scalar> values)
    : data_(std::make_shared<Data>(Data{std::move(name), std::move(values)})) {
  const auto size = std::ssize(data_->values);
  if (size == 0 || size > limits::table_entries) {
    detail::fail("table ", detail::quote(data_->name), " needs 1 to ", limits::table_entries, " entries, but has ",
                 size, "; pass longer lists as fields");
  }
}

Expr Table::operator[](const Expr& index) const { return detail::make_expr(Op::lookup, {index}, *this); }

}  // namespace weft
