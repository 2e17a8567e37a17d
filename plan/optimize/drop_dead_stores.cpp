#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

/// Versions say nothing about ghosts, so a stage that may store into some always stays.
bool only_stores_versions(const Plan& plan, const Task& task) {
  const auto* kernel = task.as<KernelTask>();
  if (kernel == nullptr || !kernel->is_bulk() || !kernel->function.body().reductions.empty()) return false;
  return std::ranges::all_of(kernel->accesses, [&](const FieldAccess& access) {
    const FieldPlan& field = plan.fields[access.field];
    return !access.writes() || field.has_inferred_bounds() || (access.offset && field.interior.contains(access.cells));
  });
}

void drop_dead_in(Plan& plan, const Liveness& liveness, Block& block) {
  const auto is_live = [&](Version version) { return liveness.is_live(version); };
  std::erase_if(block, [&](const Task& task) {
    if (!only_stores_versions(plan, task) || std::ranges::any_of(task.outputs, is_live)) return false;
    plan.reasons.push_back(concat(task.as<KernelTask>()->label, " is dropped: nothing reads what it stores"));
    return true;
  });
  for (Task& task : block) for_each_block(task, [&](Block& inner) { drop_dead_in(plan, liveness, inner); });
}

}  // namespace

void drop_dead_stores(Plan& plan) {
  drop_dead_in(plan, Liveness(plan, [&](const Task& task) { return only_stores_versions(plan, task); }), plan.step);
}

}  // namespace weft::detail
