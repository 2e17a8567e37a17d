#include "weft/bindings/c/shared_arrays.hpp"

#include <algorithm>

#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/offload.hpp"
#include "weft/plan/ghosts/ghost_tracker.hpp"
#include "weft/runtime/array_storage.hpp"
#include "weft/sim/engine/engine.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail::c_api {
namespace {

bool views_overlap(const View& a, const View& b) {
  return a.device() == b.device() && may_overlap(a.buffer(), b.buffer());
}

/// Without the deep halos of time tiles, which mean nothing to the caller.
View with_ghosts_up_to(const View& view, const Index& ghost) {
  Buffer part = view.buffer();
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t excess = std::max<std::int64_t>(part.ghost[axis] - ghost[axis], 0);
    part.box.lower[axis] += excess;
    part.box.upper[axis] -= excess;
    part.ghost[axis] -= excess;
  }
  part.data = view.buffer().address(part.box.lower);
  return {part, view.rank(), view.device()};
}

/// The fields, by number, whose ghosts a run takes as it finds them.
struct InheritedGhosts {
  std::set<int> from_rules;  ///< the step before has filled them
  std::set<int> walls;       ///< they are fixed, and must agree among arrays that are swapped
};

InheritedGhosts inherited_ghosts(const Plan& plan) {
  constexpr std::int64_t steps_of_any_rotation = 64;
  GhostState start;
  for (const FieldPlan& field : plan.fields)
    start.push_back(field.is_temporary() ? undefined_ghosts(field) : users_ghosts(field));
  InheritedGhosts result;
  try {
    const auto forecast = GhostTracker(plan).forecast(start, steps_of_any_rotation);
    for (const auto& [field, refusal] : forecast->given_reads) result.from_rules.insert(field);
    for (const auto& [field, reads] : forecast->walls) result.walls.insert(reads.arrays.begin(), reads.arrays.end());
  } catch (const Error&) {
    // So many steps would be refused, but fewer may run.
    for (int field = 0; field < std::ssize(plan.fields); ++field) result.from_rules.insert(field);
  }
  return result;
}

}  // namespace

std::vector<std::pair<Field, Array>> SharedArrays::bound() const {
  std::vector<std::pair<Field, Array>> arrays;
  arrays.reserve(bound_.size());
  for (const Bound& entry : bound_) arrays.emplace_back(entry.field, entry.array);
  return arrays;
}

const View* SharedArrays::find_bound(const Field& field) const {
  const auto found = std::ranges::find(bound_, field, &Bound::field);
  return found != bound_.end() ? &found->view : nullptr;
}

void SharedArrays::bind(Simulation* simulation, const Field& field, const View& view) {
  for (const Acquired& entry : acquired_) {
    if (entry.field != field && !views_overlap(entry.view, view)) continue;
    fail("field ", quote(field.name()), " cannot be bound ", entry.field == field ? "" : "to this array ",
         "while the memory of ", quote(entry.field.name()), " is handed out; release that first");
  }
  const Bound entry{field, view, view};
  is_settled_ = false;
  if (simulation != nullptr) {
    while_unguarded([&] {
      // The caller may be halfway through trading two arrays, or through giving a list more rows.
      for (Bound& other : bound_) {
        if (other.field == field || (other.field.list() != field && !views_overlap(other.view, view))) continue;
        simulation->release(other.field);
        other.is_displaced = true;
      }
      simulation->bind(field, entry.array);
    });
  }
  std::erase_if(newly_acquired_, [&](const auto& waiting) { return waiting.first == field; });
  const auto old = std::ranges::find(bound_, field, &Bound::field);
  old != bound_.end() ? void(*old = entry) : bound_.push_back(entry);
}

View SharedArrays::acquire(Simulation& simulation, const Field& field, Device device) {
  if (const auto known = std::ranges::find(acquired_, field, &Acquired::field); known != acquired_.end()) {
    if (known->view.device() == device) return known->view;
    fail("the memory of ", quote(field.name()), " is handed out on ", known->view.device(),
         "; release that before you ask for it on ", device);
  }
  const Array array = simulation.array(field);
  Hold hold = hold_of(array, Intent::read_write, device);
  storage_of(array).expose(device);
  const Plan& plan = simulation.plan();
  const View view = with_ghosts_up_to(hold.view(), plan.fields[plan.number_of(field)].ghost);
  acquired_.push_back({field, array, view, std::move(hold)});
  if (ever_acquired_.insert(field.identity()).second) {
    newly_acquired_.emplace_back(field, array);
    is_settled_ = false;
  }
  return view;
}

void SharedArrays::release(const Field& field) {
  acquired_.remove_if([&](const Acquired& entry) { return entry.field == field; });
}

bool SharedArrays::has_acquired_on_gpu() const {
  return std::ranges::any_of(acquired_, [](const Acquired& entry) { return !entry.view.device().is_host(); });
}

void SharedArrays::guard_acquired() {
  for (Acquired& entry : acquired_) {
    entry.hold = hold_of(entry.array, Intent::read_write, entry.view.device());
    static_cast<void>(entry.hold->view());  // the guard must know that a bare pointer is about
  }
}

void SharedArrays::check_complete(const Simulation& simulation) const {
  for (const Field& field : find_offload_variables(simulation.program()).in) {
    if (find_bound(field) != nullptr || ever_acquired_.contains(field.identity())) continue;
    fail("field ", quote(field.name()), " is read, but nothing gives it values; bind an array to it");
  }
  const Plan& plan = simulation.plan();
  for (const Bound& entry : bound_) {
    if (!plan.fields[plan.number_of(entry.field)].written || !may_overlap_itself(entry.view.buffer())) continue;
    fail("field ", quote(entry.field.name()), " is written, but elements of its array share memory, with the strides ",
         entry.view.buffer().strides, "; give each its own");
  }
}

void SharedArrays::settle(Simulation& simulation) {
  for (Bound& entry : bound_) {
    if (entry.is_displaced) simulation.bind(entry.field, entry.array);
    entry.is_displaced = false;
  }
  together(simulation.grid(), [&] { check_complete(simulation); });

  const InheritedGhosts inherited = inherited_ghosts(simulation.plan());
  for (Bound& entry : bound_) {
    const int number = simulation.plan().number_of(entry.field);
    entry.inherits_ghosts = inherited.from_rules.contains(number) || inherited.walls.contains(number);
  }
  // After a write, a Simulation fills such ghosts anew only in the user's arrays, so an acquired one becomes one.
  std::erase_if(newly_acquired_, [&](const auto& entry) {
    return !inherited.from_rules.contains(simulation.plan().number_of(entry.first));
  });
  if (!newly_acquired_.empty()) engine_of(simulation).check_whole("run");  // binding would count as mending the field
  for (const auto& [field, array] : newly_acquired_) simulation.bind(field, array);
  newly_acquired_.clear();
}

void SharedArrays::hand_back(Simulation& simulation) {
  if (!is_settled_) settle(simulation);
  is_settled_ = true;
  // This counts as a write, so ghosts that follow from the interior are filled anew, and walls are compared.
  for (const Bound& entry : bound_) {
    if (entry.inherits_ghosts) entry.array.flush();
  }
}

}  // namespace weft::detail::c_api
