#include "weft/plan/plan.hpp"

#include <algorithm>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

bool FieldPlan::wraps(int axis) const {
  return std::ranges::all_of(
      faces, [&](const auto& component) { return component[2 * axis].wraps() && component[2 * axis + 1].wraps(); });
}

bool KernelTask::is_bulk() const { return role == Role::stage && !function.body().index_list; }

std::optional<int> Plan::find(const Field& field) const {
  const auto found = field_numbers.find(field.identity());
  return found == field_numbers.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace weft::detail
