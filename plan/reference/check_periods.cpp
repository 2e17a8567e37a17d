// The n + 1 nodes of a periodic axis of n cells end with a copy of the first, so they do not repeat after n + 1.
#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

std::optional<std::int64_t> period_of(const FieldPlan& field, int axis) {
  const std::optional<int> dimension = dimension_along(field.field, axis);
  const auto is_periodic = [&](const auto& faces) { return faces[2 * *dimension].periodic; };
  if (!dimension || field.interior.empty() || has_tag(field.field, as_written) ||
      std::ranges::none_of(field.faces, is_periodic))
    return std::nullopt;
  return field.interior.extent(*dimension);
}

[[noreturn]] void refuse_period(const FieldPlan& field, int axis, const std::string& other, std::int64_t its_cells) {
  const std::int64_t values = *period_of(field, axis);
  fail("field ", quote(field.field.name()), " is periodic with ", values, " values on axis ", axis, ", but ", other,
       " has ", its_cells, "; on a periodic axis the last node is the first, so give the field the '.shape' ",
       values - 1, " there");
}

/// Against the other periodic fields of a kernel: the cells between its nodes, or a level that is twice as fine.
void check_kernel(const Plan& plan, const KernelTask& task, int axis) {
  std::map<std::int64_t, const FieldPlan*> by_period;
  for (const FieldUse& use : task.function.body().fields) {
    const FieldPlan& field = plan.fields[plan.number_of(use.field)];
    if (const auto period = period_of(field, axis)) by_period[*period] = &field;
  }
  for (const auto& [period, field] : by_period) {
    for (const std::int64_t cells : {period - 1, 2 * (period - 1)}) {
      if (period > 2 && field->by_offset && by_period.contains(cells))
        refuse_period(*field, axis, quote(by_period.at(cells)->field.name()), cells);
    }
  }
}

}  // namespace

void check_periods(const Plan& plan) {
  // A field that is used by `at` alone may be a table, which has nothing to do with the grid.
  for (const FieldPlan& field : plan.fields) {
    if (!field.by_offset || (field.rank() != plan.grid.rank() && field.field.options().axes.empty())) continue;
    for (int axis = 0; axis < plan.grid.rank(); ++axis) {
      if (period_of(field, axis) == plan.grid.shape()[axis] + 1)
        refuse_period(field, axis, "the grid", plan.grid.shape()[axis]);
    }
  }
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) {
    for (int axis = 0; axis < task.box.rank(); ++axis) check_kernel(plan, task, axis);
  });
}

}  // namespace weft::detail
