#include "weft/ir/plan/ghost_tracker.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/plan/contacts.hpp"
#include "weft/ir/plan/reference/boundary_tasks.hpp"

namespace weft::detail {
namespace {

void join_states(GhostState& state, const GhostState& other) {
  for (std::size_t field = 0; field < state.size(); ++field) {
    std::ranges::transform(state[field], other[field], state[field].begin(), std::ranges::max);
  }
}

/// Applies `pass` that many times. There are few states, so they soon repeat.
template <class Pass>
void repeat_passes(GhostState& state, std::int64_t count, const Pass& pass) {
  std::vector<GhostState> seen;
  for (std::int64_t done = 0; done < count; ++done) {
    if (const std::int64_t first = std::ranges::find(seen, state) - seen.begin(); first < done) {
      state = seen[first + (count - first) % (done - first)];
      return;
    }
    if (done + 1 < count) seen.push_back(state);
    pass(state);
  }
}

[[noreturn]] void refuse_ghost_read(const KernelTask& task, const FieldPlan& field, int component, int face,
                                    Ghosts ghosts) {
  const std::string start =
      concat(task.label, " reads the ghosts of ", quote(field.field.name()),
             field.components() > 1 ? concat(", component ", component, ",") : "", " beyond ", describe_face(face));
  if (ghosts == Ghosts::stale) {
    fail(start, ", which are stale: the field has been written since they were filled; put a fill_ghosts in between");
  }
  fail(start, ", which are undefined; put a fill_ghosts before it, or give them fixed values with fill(",
       field.field.name(), ", value, Region::Ghosts)",
       field.rotated ? ", and likewise for each field that it trades arrays with" : "");
}

/// Whether a stage's store is meant to fill the face: it lies in the ghosts alone, or covers them.
bool fills_face(const FieldPlan& field, const Contact& store, int face) {
  if (!passes_face(store.cells, field.interior, face)) return false;
  if (intersection(store.cells, field.interior).empty()) return true;
  return store.mode == Mode::must_write &&
         store.cells.contains(grown(field.interior, on_axis(field.rank(), face / 2, field.ghost[face / 2])));
}

Ghosts when_filled(const FacePlan& face) { return face.is_filled() ? Ghosts::fresh : Ghosts::fixed; }

}  // namespace

std::vector<Ghosts> filled_ghosts(const FieldPlan& field) {
  std::vector<Ghosts> entries;
  for (const auto& faces : field.faces) std::ranges::transform(faces, std::back_inserter(entries), when_filled);
  return entries;
}

std::vector<Ghosts> undefined_ghosts(const FieldPlan& field) {
  return std::vector(field.faces.size() * face_count, Ghosts::undefined);
}

void make_stale(std::span<Ghosts> entries) { std::ranges::replace(entries, Ghosts::fresh, Ghosts::stale); }

GhostTracker::GhostTracker(const Plan& plan) : plan_(plan) {}

GhostState GhostTracker::after(GhostState state, std::int64_t steps) {
  repeat_passes(state, steps, [&](GhostState& current) {
    auto known = next_.find(current);
    if (known == next_.end()) {
      GhostState next = current;
      follow(plan_.reference, next);
      known = next_.emplace(current, std::move(next)).first;
    }
    current = known->second;
  });
  return state;
}

void GhostTracker::follow(const Block& block, GhostState& state) {
  for (const Task& task : block) {
    if (const auto* kernel = task.as<KernelTask>()) follow(*kernel, state);
    if (const auto* rotate = task.as<RotateTask>()) rotate_entries(*rotate, state);
    if (const auto* call = task.as<CallTask>()) follow(*call, state);
    if (const auto* loop = task.as<LoopTask>()) follow(*loop, state);
    if (const auto* branch = task.as<BranchTask>()) {
      GhostState otherwise = state;
      follow(branch->then, state);
      follow(branch->otherwise, otherwise);
      join_states(state, otherwise);
    }
  }
}

void GhostTracker::follow(const KernelTask& task, GhostState& state) const {
  if (task.box.empty()) return;
  const auto for_each_face = [&](bool of_writes, const auto& visit) {
    for (const Contact& contact : task.contacts) {
      const FieldPlan& field = plan_.fields[contact.field];
      if (contact.writes() != of_writes || field.is_elastic() || field.is_list()) continue;
      for (int component = contact.first_component; component < contact.end_component; ++component) {
        for (int face = 0; face < 2 * field.rank(); ++face) {
          visit(field, contact, component, face, state[contact.field][component * face_count + face]);
        }
      }
    }
  };
  if (task.role == Role::hand_back) return;  // its stage has made the ghosts stale already
  for_each_face(false, [&](const FieldPlan& field, const Contact& read, int component, int face, Ghosts& ghosts) {
    if (std::ranges::count(task.rings, read.field) > 0 && field.faces[component][face].wraps()) return;
    if (ghosts >= Ghosts::stale && passes_face(meant_cells(plan_, task, read), field.interior, face)) {
      refuse_ghost_read(task, field, component, face, ghosts);
    }
  });
  for (int side = 0; task.halo && side < 2; ++side) {
    for (const int component : task.halo->components[side]) {
      state[task.halo->field][component * face_count + 2 * task.halo->axis + side] = Ghosts::fresh;
    }
  }
  if (task.halo) return;
  for_each_face(true, [](const FieldPlan& field, const Contact& store, int component, int face, Ghosts& ghosts) {
    const bool goes_to_owner = field.faces[component][face].wraps() && !(store.offset && is_zero(*store.offset));
    if (ghosts == Ghosts::fresh && (goes_to_owner || !intersection(store.cells, field.interior).empty()))
      ghosts = Ghosts::stale;
    if (!goes_to_owner && fills_face(field, store, face)) ghosts = when_filled(field.faces[component][face]);
  });
}

void GhostTracker::follow(const LoopTask& loop, GhostState& state) {
  const auto pass = [&](GhostState& current) { follow(loop.body, current); };
  if (!loop.until) {
    repeat_passes(state, loop.count, pass);
    return;
  }
  pass(state);
  for (GhostState before; before != state && loop.count > 1;) {
    before = state;
    pass(state);
    join_states(state, before);
  }
}

void GhostTracker::follow(const CallTask& call, GhostState& state) {
  join_states(at_calls_.try_emplace(call.number, state).first->second, state);
  for (const int field : call.writes) make_stale(state[field]);
}

}  // namespace weft::detail
