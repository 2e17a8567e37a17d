#include "weft/ir/formula/assignment.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/assignment_node.hpp"

namespace weft {

Assignment::Assignment(detail::AssignmentNode node) {
  node.depth = 0;
  if (const auto* group = std::get_if<detail::Group>(&node.action)) {
    for (const Assignment& member : group->members) node.depth = std::max(node.depth, member.node().depth + 1);
  }
  if (node.depth > limits::nesting) {
    detail::fail("groups of assignments nest at most ", limits::nesting, " deep; collect the members in one vector");
  }
  node_ = std::make_shared<detail::AssignmentNode>(std::move(node));
}

Assignment Assignment::tagged(const Tag& tag) const {
  detail::AssignmentNode copy = *node_;
  copy.tags.insert(tag);
  return Assignment(std::move(copy));
}

const TagSet& Assignment::tags() const { return node_->tags; }

std::vector<Expr> detail::formulas_of(std::span<const Assignment> assignments) {
  std::vector<Expr> formulas;
  std::vector<Assignment> pending(assignments.rbegin(), assignments.rend());
  std::int64_t visited = 0;
  while (!pending.empty()) {
    if (++visited > limits::nodes) fail("a kernel holds at most ", limits::nodes, " assignments; split it");
    const Assignment assignment = pending.back();
    pending.pop_back();
    std::visit(
        [&]<class Action>(const Action& action) {
          if constexpr (std::is_same_v<Action, Group>) {
            if (action.condition) formulas.push_back(*action.condition);
            pending.insert(pending.end(), action.members.rbegin(), action.members.rend());
          } else {
            formulas.push_back(action.value);
            if constexpr (requires { action.target; }) formulas.push_back(action.target);
          }
        },
        assignment.node().action);
  }
  return formulas;
}

}  // namespace weft
