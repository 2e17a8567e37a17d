#include <algorithm>
#include <ranges>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/optimize/liveness.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

bool is_dead(const Plan& plan, const KernelTask& task, const Live& live) {
  if (!task.is_bulk() || !task.function.body().reductions.empty()) return false;
  return std::ranges::none_of(task.accesses, [&](const FieldAccess& access) {
    const FieldPlan& field = plan.fields[access.field];
    const auto first = live[access.field].begin();
    const bool is_read =
        std::find(first + access.first_component, first + access.end_component, true) != first + access.end_component;
    const bool in_ghosts = !field.has_inferred_bounds() && !(access.offset && field.interior.contains(access.cells));
    return access.writes() && (is_read || in_ghosts);
  });
}

}  // namespace

void drop_dead_stores(Plan& plan) {
  for_each_block_with_live(plan, [&](Block& block, Live live) {
    Block kept;
    for (Task& task : std::views::reverse(block)) {
      if (const auto* kernel = task.as<KernelTask>(); kernel != nullptr && is_dead(plan, *kernel, live)) {
        plan.reasons.push_back(concat(kernel->label, " is dropped: nothing reads what it stores"));
        continue;
      }
      step_back(plan, task, live);
      kept.push_back(std::move(task));
    }
    block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  });
}

}  // namespace weft::detail
