#include "weft/ir/call/check_builder.hpp"

#include <utility>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

CheckStage CheckBuilder::stage(void (&describe)(CheckBuilder&)) {
  tested_.clear();
  describe(*this);
  std::vector<NodeId> roots;
  for (const auto& [lower, upper] : stage_.box) roots.insert(roots.end(), {lower, upper});
  for (const Condition& condition : stage_.conditions) roots.push_back(condition.fails);
  for (const CellCondition& each : stage_.cell_conditions) roots.push_back(each.possible);
  stage_.order = evaluation_order(body, roots);
  for (const CellCondition& each : stage_.cell_conditions) roots.push_back(each.condition.fails);
  for (const NodeId id : reachable(body, roots)) {
    if (facts_.contains(id)) stage_.facts.emplace_back(body[id].index(), facts_.at(id));
  }
  return std::exchange(stage_, {});
}

Term CheckBuilder::fact(Fact::Kind kind, int field, int axis) {
  const auto [entry, is_new] = inputs_.try_emplace({kind, field, axis});
  if (is_new) {
    nodes_.body().inputs.push_back({.type = kind >= Fact::Kind::has_box ? boolean : i64});
    entry->second = nodes_.input(static_cast<int>(body.inputs.size()) - 1);
    facts_.emplace(entry->second, entry->first);
  }
  return node(entry->second);
}

Term CheckBuilder::is_empty(Varies axes) {
  Term empty = constant(false);
  for (int axis = 0; axis < body.rank; ++axis) {
    const Term lower = along(Fact::Kind::box_lower, axis);
    if ((axes & with_axis(axis)) != 0) empty = empty || lower >= along(Fact::Kind::box_upper, axis);
  }
  return empty;
}

void CheckBuilder::refuse(Term fails, std::string refusal, std::function<std::string(const FailedCall&)> explain) {
  if (!fails.is_false()) stage_.conditions.push_back({fails.id, std::move(refusal), std::move(explain)});
}

std::string CheckBuilder::name(int field) const { return quote(body.fields[field].field.name()); }

}  // namespace weft::detail
