#include "weft/plan/plan.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/tile_trials.hpp"

namespace weft::detail {

bool FieldPlan::wraps(int axis) const {
  return std::ranges::all_of(
      faces, [&](const auto& component) { return component[2 * axis].wraps() && component[2 * axis + 1].wraps(); });
}

bool KernelTask::is_bulk() const { return role == Role::stage && !function.body().index_list; }

bool TiledTask::is_set_aside() const {
  return trials && trials->limits().may_go_untiled && (trials->best().shape.empty() || trials->obstacle()) &&
         !alone.empty();
}

std::optional<int> Plan::find(const Field& field) const {
  const auto found = field_numbers.find(field.identity());
  return found == field_numbers.end() ? std::nullopt : std::optional(found->second);
}

Index Plan::axis_order_for(int rank) const {
  Index order;
  for (const std::int64_t axis : axis_order) {
    if (axis < rank) order.push_back(axis);
  }
  while (order.size() < rank) order.push_back(order.size());
  return order;
}

Index Plan::axis_order_for(const Field& field) const {
  Index order;
  for (const std::int64_t axis : axis_order_for(limits::axes)) {
    if (const std::optional<int> dimension = dimension_along(field, static_cast<int>(axis)))
      order.push_back(*dimension);
  }
  return order;
}

}  // namespace weft::detail
