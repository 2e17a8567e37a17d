#include "weft/plan/optimize/liveness.hpp"

#include <algorithm>
#include <ranges>

#include "weft/plan/boxes.hpp"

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

bool overwrites(const Plan& plan, const KernelTask& task, const Contact& store) {
  const FieldPlan& field = plan.fields[store.field];
  if (store.mode != Mode::must_write) return false;
  if (!field.is_elastic()) return store.cells.contains(field.interior);
  return task.elastic || store.cells.contains(grown(field.interior, field.ghost));
}

void step_back(const Plan& plan, const Task& task, Live& live) {
  if (const auto* kernel = task.as<KernelTask>()) {
    for (const Contact& contact : kernel->contacts) {
      if (overwrites(plan, *kernel, contact)) live[contact.field][contact.first_component] = false;
    }
    for (const Contact& contact : kernel->contacts) {
      if (contact.writes()) continue;
      std::fill(live[contact.field].begin() + contact.first_component,
                live[contact.field].begin() + contact.end_component, true);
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
  for (const FieldPlan& field : plan.fields) at_end.emplace_back(field.components(), !field.is_elastic());
  visit_with_live(plan, plan.step, at_end, visit);
}

}  // namespace weft::detail
