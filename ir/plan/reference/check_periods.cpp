// The n + 1 nodes of a periodic axis of n cells end with a copy of the first, so they do not repeat after n + 1.
#include <algorithm>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

std::optional<std::int64_t> period_of(const FieldPlan& field, int axis) {
  const std::optional<int> dimension = dimension_along(field.field, axis);
  const auto is_periodic = [&](const auto& faces) { return faces[2 * *dimension].periodic; };
  if (!dimension || field.interior.empty() || std::ranges::none_of(field.faces, is_periodic)) return std::nullopt;
  return field.interior.extent(*dimension);
}

void check_period(const FieldPlan& field, int axis, std::int64_t cells, const std::string& other) {
  if (period_of(field, axis) != cells + 1) return;
  fail("field ", quote(field.field.name()), " is periodic with ", cells + 1, " values on axis ", axis, ", but ", other,
       " has ", cells, "; on a periodic axis the last node is the first, so give the field the '.shape' ", cells,
       " there");
}

}  // namespace

void check_periods(const Plan& plan) {
  for (const FieldPlan& field : plan.fields) {
    if (field.rank() != plan.grid.rank() && field.field.options().axes.empty()) continue;
    for (int axis = 0; axis < plan.grid.rank(); ++axis) check_period(field, axis, plan.grid.shape()[axis], "the grid");
  }
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    for (int axis = 0; axis < task.box.rank(); ++axis) {
      std::map<std::int64_t, const FieldPlan*> by_period;
      for (const FieldUse& use : task.function.body().fields) {
        const FieldPlan& field = plan.fields[plan.number_of(use.field)];
        if (const auto period = use.by_offset ? period_of(field, axis) : std::nullopt) by_period[*period] = &field;
      }
      for (const auto& [period, field] : by_period) {
        if (by_period.contains(period + 1))
          check_period(*by_period.at(period + 1), axis, period, quote(field->field.name()));
      }
    }
  });
}

}  // namespace weft::detail
