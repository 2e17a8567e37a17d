#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/passes.hpp"

namespace weft::detail {
namespace {

/// Collects, in the first field of each alias set, what holds for all of it.
class GhostInference {
 public:
  GhostInference(Plan& plan, const PlanRequest& request)
      : plan_(plan), request_(request), limits_(plan.fields.size()) {}

  void note_given(int number, const Index& ghost) {
    FieldPlan& head = head_of(number);
    head.given = head.exposed = true;
    std::optional<Limit>& limit = limits_[head.alias_set];
    if (!limit) limit = {ghost, std::vector<int>(ghost.size(), number)};
    for (int axis = 0; axis < ghost.size(); ++axis) {
      if (ghost[axis] >= limit->ghost[axis]) continue;
      limit->ghost[axis] = ghost[axis];
      limit->narrowest[axis] = number;
    }
  }

  void note(const KernelTask& task) {
    if (task.box.empty() || task.role == Role::exchange || task.role == Role::reverse_exchange) return;
    for (const FieldAccess& access : task.accesses) {
      const bool is_own = task.halo && task.halo->field == access.field;
      if (!plan_.fields[access.field].is_list() && !(is_own && access.writes())) note(task, access, is_own);
    }
  }

  /// Hands each alias set's findings to its members.
  bool finish() {
    for (int number = 0; number < std::ssize(plan_.fields); ++number) merge_into_head(number);
    for (FieldPlan& field : plan_.fields) {
      const FieldPlan& head = plan_.fields[field.alias_set];
      const Index ghost = limits_[field.alias_set] ? limits_[field.alias_set]->ghost : head.ghost;
      changed_ = changed_ || ghost != field.ghost;
      field.ghost = ghost;
      if (request_.outer == nullptr || !field.given) field.halo = ghost;
      field.faces = head.faces;
      field.corners_read = head.corners_read;
      field.given = head.given;
      field.exposed = head.exposed;
    }
    return changed_;
  }

 private:
  struct Limit {
    Index ghost;
    std::vector<int> narrowest;
  };

  FieldPlan& head_of(int number) { return plan_.fields[plan_.fields[number].alias_set]; }

  void raise(bool& flag) {
    changed_ = changed_ || !flag;
    flag = true;
  }

  void widen(FieldPlan& head, int axis, std::int64_t layers) {
    if (limits_[head.alias_set] || layers <= head.ghost[axis]) return;
    head.ghost[axis] = layers;
    changed_ = true;
  }

  void note(const KernelTask& task, const FieldAccess& access, bool is_own) {
    FieldPlan& head = head_of(access.field);
    const Box cells = meant_cells(plan_, task, access);
    int axes_passed = 0;
    for (int axis = 0; axis < head.rank(); ++axis) {
      const std::array depths{head.interior.lower[axis] - cells.lower[axis],
                              cells.upper[axis] - head.interior.upper[axis]};
      const std::int64_t depth = std::ranges::max(depths);
      // A list's rows may name the first ghosts, and among ranks it is there that they find their owners.
      if (has_users_list(plan_, task) && std::ranges::count(task.rings, access.field) > 0 && head.wraps(axis))
        widen(head, axis, depth + 1);
      if (depth <= 0 || (is_own && axis == task.halo->axis)) continue;
      ++axes_passed;
      check_limit(task, head, axis, depth);
      widen(head, axis, depth);
      for (int component = access.first_component; !access.writes() && component < access.end_component; ++component) {
        for (const int side : {0, 1}) {
          if (depths[side] > 0) raise(head.faces[component][2 * axis + side].read);
        }
      }
    }
    if (axes_passed >= 2 && !access.writes()) raise(head.corners_read);
  }

  void check_limit(const KernelTask& task, const FieldPlan& head, int axis, std::int64_t depth) const {
    const std::optional<Limit>& limit = limits_[head.alias_set];
    if (!limit || depth <= limit->ghost[axis]) return;
    fail(task.label, " needs ", depth, " ghost layers on axis ", axis, ", but the array of ",
         quote(plan_.fields[limit->narrowest[axis]].field.name()), " has ", limit->ghost[axis], "; give ",
         request_.outer != nullptr ? "the Simulation" : "the array", " a larger '.ghost'");
  }

  void merge_into_head(int number) {
    const FieldPlan& field = plan_.fields[number];
    FieldPlan& head = head_of(number);
    head.exposed = head.exposed || field.exposed;
    for (int axis = 0; !field.is_list() && !field.has_inferred_bounds() && axis < field.rank(); ++axis) {
      const std::int64_t least = request_.least_ghost[kernel_axis(field.field, axis)];
      widen(head, axis, least);
      head.exposed = head.exposed || least > 0;
    }
  }

  Plan& plan_;
  const PlanRequest& request_;
  std::vector<std::optional<Limit>> limits_;
  bool changed_ = false;
};

}  // namespace

void share_boundaries(Plan& plan) {
  for (const FieldPlan& field : plan.fields) {
    FieldPlan& head = plan.fields[field.alias_set];
    for (int component = 0; component < field.components(); ++component) {
      for (int face = 0; face < face_count; ++face) {
        head.faces[component][face].periodic |= field.faces[component][face].periodic;
        head.faces[component][face].ruled |= field.faces[component][face].ruled;
      }
    }
  }
  for (FieldPlan& field : plan.fields) field.faces = plan.fields[field.alias_set].faces;
}

bool infer_ghosts(Plan& plan, const PlanRequest& request) {
  GhostInference inference(plan, request);
  for (const GivenArray& array : request.arrays) inference.note_given(plan.number_of(array.field), array.ghost);
  for (int number = 0; request.outer != nullptr && number < std::ssize(request.outer->fields); ++number) {
    inference.note_given(number, request.outer->fields[number].ghost);
  }
  for_each_task<KernelTask>(plan.reference, [&](const KernelTask& task) { inference.note(task); });
  return inference.finish();
}

}  // namespace weft::detail
