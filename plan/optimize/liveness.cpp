#include "weft/plan/optimize/liveness.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail {
namespace {

void add_live(Live& live, const Live& more) {
  for (std::size_t field = 0; field < live.size(); ++field) {
    std::transform(more[field].begin(), more[field].end(), live[field].begin(), live[field].begin(), std::logical_or{});
  }
}

Live live_before(const Plan& plan, const Block& block, Live live) {
  for (const Task& task : std::views::reverse(block)) step_back(plan, task, live);
  return live;
}

/// What is live at the end of a loop's body: what follows the loop, and what later passes read.
Live live_after_pass(const Plan& plan, const LoopTask& loop, Live live) {
  for (Live before; before != live;) {
    before = live;
    add_live(live, live_before(plan, loop.body, live));
  }
  return live;
}

void visit_with_live(const Plan& plan, Block& block, const Live& at_end,
                     const std::function<void(Block&, const Live&)>& visit) {
  Live live = at_end;
  for (Task& task : std::views::reverse(block)) {
    for_each_block(task, [&](Block& inner) {
      const auto* loop = task.as<LoopTask>();
      visit_with_live(plan, inner, loop != nullptr ? live_after_pass(plan, *loop, live) : live, visit);
    });
    step_back(plan, task, live);
  }
  visit(block, at_end);
}

}  // namespace

bool overwrites(const Plan& plan, const KernelTask& task, const FieldAccess& store) {
  const FieldPlan& field = plan.fields[store.field];
  if (store.mode != Mode::must_write) return false;
  if (!field.has_inferred_bounds()) return store.cells.contains(field.interior);
  return task.has_inferred_box || store.cells.contains(grown(field.interior, field.ghost));
}

void step_back(const Plan& plan, const Task& task, Live& live) {
  if (const auto* kernel = task.as<KernelTask>()) {
    for (const FieldAccess& access : kernel->accesses) {
      if (overwrites(plan, *kernel, access)) live[access.field][access.first_component] = false;
    }
    for (const FieldAccess& access : kernel->accesses) {
      if (access.writes()) continue;
      std::fill(live[access.field].begin() + access.first_component, live[access.field].begin() + access.end_component,
                true);
    }
  } else if (const auto* rotate = task.as<RotateTask>()) {
    rotate_entries_back(*rotate, live);
  } else if (const auto* call = task.as<CallTask>()) {
    for (const int field : call->reads) live[field].assign(live[field].size(), true);
  } else if (const auto* loop = task.as<LoopTask>()) {
    live = live_before(plan, loop->body, live_after_pass(plan, *loop, live));
  } else if (const auto* branch = task.as<BranchTask>()) {
    const Live otherwise = live_before(plan, branch->otherwise, live);
    live = live_before(plan, branch->then, live);
    add_live(live, otherwise);
  }
}

void for_each_block_with_live(Plan& plan, const std::function<void(Block&, const Live&)>& visit) {
  Live at_end;
  for (const FieldPlan& field : plan.fields) at_end.emplace_back(field.components(), !field.has_inferred_bounds());
  visit_with_live(plan, plan.step, at_end, visit);
}

}  // namespace weft::detail
