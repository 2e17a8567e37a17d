#include "weft/ir/program/program.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/assignment_node.hpp"
#include "weft/ir/formula/deferred.hpp"
#include "weft/ir/program/statement_node.hpp"

namespace weft {
namespace {

void check_statement_count(std::int64_t count) {
  if (count > detail::most_statements) {
    detail::fail("a Program holds at most ", detail::most_statements,
                 " statements, nested ones included; use 'repeat' for those that recur");
  }
}

void count_nested(const Program& program, detail::StatementNode& outer) {
  for (const Statement& statement : program.statements()) {
    outer.depth = std::max(outer.depth, statement.node().depth + 1);
    outer.size += statement.node().size;
  }
}

}  // namespace

Statement::Statement(const Assignment& assignment) : Statement(detail::StatementNode{detail::Stage{{assignment}}}) {}

Statement::Statement(const Program& nested) : Statement(detail::StatementNode{detail::Repeat{1, nested}}) {}

Statement::Statement(detail::StatementNode node) {
  node.depth = 0;
  node.size = 1;
  if (auto* stage = std::get_if<detail::Stage>(&node.action)) stage->assignments = detail::settled(stage->assignments);
  if (const auto* repeat = std::get_if<detail::Repeat>(&node.action)) count_nested(repeat->body, node);
  if (const auto* branch = std::get_if<detail::Branch>(&node.action)) {
    count_nested(branch->then, node);
    count_nested(branch->otherwise, node);
  }
  if (node.depth > limits::nesting) {
    detail::fail("Programs nest at most ", limits::nesting, " deep; collect the statements in one vector");
  }
  check_statement_count(node.size);
  node_ = std::make_shared<detail::StatementNode>(std::move(node));
}

Statement Statement::tagged(const Tag& tag) const {
  detail::StatementNode copy = *node_;
  copy.tags.insert(tag);
  return Statement(std::move(copy));
}

TagSet Statement::tags(const std::vector<std::string>& propagated) const {
  TagSet result = node_->tags;
  const auto* stage = std::get_if<detail::Stage>(&node_->action);
  if (stage == nullptr) return result;
  std::vector<const Assignment*> pending;
  std::set<const detail::AssignmentNode*> seen;
  pending.reserve(stage->assignments.size());
  for (const Assignment& assignment : stage->assignments) pending.push_back(&assignment);
  while (!pending.empty()) {
    const detail::AssignmentNode& node = pending.back()->node();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    result.insert(node.tags.begin(), node.tags.end());
    if (const auto* group = std::get_if<detail::Group>(&node.action)) {
      for (const Assignment& member : group->members) pending.push_back(&member);
    }
  }
  if (propagated.empty()) return result;
  for (const Expr& expr : detail::post_order(detail::formulas_of(stage->assignments))) {
    if (expr.node().op != detail::Op::tagged) continue;
    const Tag& tag = expr.node().as<Tag>();
    if (std::ranges::count(propagated, tag.kind) > 0) result.insert(tag);
  }
  return result;
}

Program::Program(std::vector<Statement> statements, ProgramConfig config)
    : statements_(std::make_shared<std::vector<Statement>>(std::move(statements))), config_(config) {
  std::int64_t count = 0;
  for (const Statement& statement : *statements_) count += statement.node().size;
  check_statement_count(count);
}

const Symbol& detail::time_step_symbol() {
  static const Symbol symbol("time_step", i64);
  return symbol;
}

const Symbol& detail::point_number_symbol() {
  static const Symbol symbol("point_number", i64);
  return symbol;
}

}  // namespace weft
