#include "weft/plan/reference/corners.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <ranges>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/reference/boundary_tasks.hpp"

namespace weft::detail {
namespace {

using FaceSet = std::bitset<face_count>;

int side_of(const Halo& halo) { return halo.components[0].empty() ? 1 : 0; }

void set_across(KernelTask& rule, const FieldPlan& field, const Box& across) {
  const int axis = rule.halo->axis;
  const Box own = along_field(rule.box, field.field);
  rule.halo->across = with_range(across, axis, field.interior.lower[axis], field.interior.upper[axis]);
  rule.box = along_kernel(with_range(across, axis, own.lower[axis], own.upper[axis]), field.field, rule.box.rank());
}

Box without_ghosts_beyond(Box cells, const FieldPlan& field, int face) {
  const int axis = face / 2;
  (face % 2 == 0 ? cells.lower : cells.upper)[axis] =
      (face % 2 == 0 ? field.interior.lower : field.interior.upper)[axis];
  return cells;
}

class CornerTrimming {
 public:
  explicit CornerTrimming(const Plan& plan) : plan_(plan) {}

  /// Goes backward, and so builds the result.
  void run(Block& block) {
    Block reversed;
    for (Task& task : std::views::reverse(block)) {
      for_each_block(task, [&](Block& inner) { trim_corners(plan_, inner); });
      if (auto* kernel = task.as<KernelTask>()) {
        const bool has_corners = kernel->halo && covers_corners(*kernel);
        if (has_corners && kernel->role == Role::boundary && pays_for_corners(*kernel)) trim(*kernel, reversed);
        if (has_corners) note_overwritten(*kernel->halo);
        note_reads(*kernel);
      } else if (task.as<ScalarTask>() == nullptr) {
        overwritten_.clear();
      }
      reversed.push_back(std::move(task));
    }
    block.assign(std::move_iterator(reversed.rbegin()), std::move_iterator(reversed.rend()));
  }

 private:
  [[nodiscard]] bool covers_corners(const KernelTask& task) const {
    const auto& [number, axis, components, width, across] = *task.halo;
    const FieldPlan& field = plan_.fields[number];
    return task.role != Role::reverse_exchange &&
           across == with_range(grown(field.interior, field.ghost), axis, across.lower[axis], across.upper[axis]);
  }

  /// A temporary whose unset ghosts are copied would seem to outlast the step, and so stay out of windows.
  [[nodiscard]] bool pays_for_corners(const KernelTask& rule) const {
    return !reads_only_across(rule) || plan_.fields[rule.halo->field].field.kind() == FieldKind::temporary;
  }

  void note_overwritten(const Halo& halo) {
    for (const int side : {0, 1}) {
      for (const int component : halo.components[side]) overwritten_[halo.field][component].set(2 * halo.axis + side);
    }
  }

  void note_reads(const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      if (access.writes() || (task.halo && task.halo->field == access.field)) continue;
      const FieldPlan& field = plan_.fields[access.field];
      int axes_passed = 0;
      for (int axis = 0; !field.is_list() && axis < field.rank(); ++axis) {
        if (passes_face(access.cells, field.interior, 2 * axis) ||
            passes_face(access.cells, field.interior, 2 * axis + 1))
          ++axes_passed;
      }
      // Where a temporary is computed, and where a list's rows lie, is not known here.
      if (axes_passed >= 2 || task.has_inferred_box || !task.dense) overwritten_.erase(access.field);
    }
  }

  [[nodiscard]] bool is_needless(const Halo& halo, int face) {
    const FieldPlan& field = plan_.fields[halo.field];
    return std::ranges::all_of(halo.components[side_of(halo)], [&](int component) {
      const FacePlan& own = field.faces[component][face];
      return overwritten_[halo.field][component][face] || (own.periodic && !own.read && !field.exposed);
    });
  }

  void trim(KernelTask& rule, Block& reversed) {
    const FieldPlan& field = plan_.fields[rule.halo->field];
    Box across = rule.halo->across;
    Block rings;
    for (int axis = 0; axis < field.rank(); ++axis) {
      if (axis == rule.halo->axis || field.ghost[axis] == 0) continue;
      const bool reads_along = std::ranges::any_of(rule.accesses, [&](const FieldAccess& access) {
        return access.field == rule.halo->field && access.offset && (*access.offset)[axis] != 0;
      });
      bool is_left_open = false;
      for (const int face : {2 * axis, 2 * axis + 1}) {
        const bool is_needed = !is_needless(*rule.halo, face);
        if (reads_along || !is_needed) across = without_ghosts_beyond(across, field, face);
        is_left_open = is_left_open || (reads_along && is_needed);
      }
      if (is_left_open) append_ring(rule, axis, rings);
    }
    set_across(rule, field, across);
    find_accesses(plan_, rule);
    std::ranges::move(std::views::reverse(rings), std::back_inserter(reversed));
  }

  /// Along a periodic axis, the corners are copies of the ghosts that the rule has filled.
  void append_ring(const KernelTask& rule, int axis, Block& block) const {
    const Halo& halo = *rule.halo;
    const FieldPlan& field = plan_.fields[halo.field];
    if (!field.wraps(axis)) {
      fail(rule.label, " reads it along axis ", axis, ", so it cannot fill the corners that the Program reads; fill ",
           "the faces of that axis after it");
    }
    const std::vector<int>& components = halo.components[side_of(halo)];
    const std::int64_t edge = along_field(rule.box, field.field).lower[halo.axis];
    const std::int64_t first = side_of(halo) == 0 ? edge - halo.width : edge;
    const Box layers = with_range(grown(field.interior, field.ghost), halo.axis, first, first + halo.width + 1);
    const std::size_t known = block.size();
    append_exchange_tasks(plan_,
                          {halo.field,
                           axis,
                           {components, components},
                           field.ghost[axis],
                           with_range(layers, axis, field.interior.lower[axis], field.interior.upper[axis])},
                          rule.function.config(), block);
    for (Task& task : std::span(block).subspan(known)) {
      find_accesses(plan_, *task.as<KernelTask>());
      task.as<KernelTask>()->boundary = rule.boundary;
    }
  }

  const Plan& plan_;
  std::map<int, std::map<int, FaceSet>> overwritten_;  // by field and component
};

}  // namespace

bool reads_only_across(const KernelTask& rule) {
  const std::vector<Footprint> footprints = rule.function.footprints();
  const int axis = rule.halo->axis;
  return footprints.size() == 1 && std::ranges::all_of(footprints.front().reads, [&](const CellAccess& element) {
           return element.offset && *element.offset == on_axis(element.offset->size(), axis, (*element.offset)[axis]);
         });
}

void cover_corners(KernelTask& rule, const FieldPlan& field) {
  set_across(rule, field, grown(field.interior, field.ghost));
}

void check_own_reads(const Plan& plan, const KernelTask& rule, const Boundary& kind) {
  const Halo& halo = *rule.halo;
  const FieldPlan& field = plan.fields[halo.field];
  const int axis = halo.axis;
  const int face = 2 * axis + side_of(halo);
  const auto is_node = [&](const FieldAccess& access) {
    return access.writes() && access.offset && (*access.offset)[axis] == 0;
  };
  const bool sets_nodes = std::ranges::any_of(rule.accesses, is_node);
  const std::map<int, Varies> straying = straying_axes(plan, rule);
  const bool may_stray = straying.contains(halo.field) && (straying.at(halo.field) & with_axis(axis)) != 0;
  const Box nodes = along_field(rule.box, field.field);
  for (const FieldAccess& read : rule.accesses) {
    if (read.writes() || read.field != halo.field) continue;
    const bool is_mirror = read.offset && wall_of(kind);
    const bool meets_nodes = sets_nodes && !(read.offset && is_zero(*read.offset)) &&
                             read.cells.lower[axis] < nodes.upper[axis] && nodes.lower[axis] < read.cells.upper[axis];
    if (passes_face(read.cells, field.interior, face) || (!read.offset && may_stray) || meets_nodes ||
        (passes_face(read.cells, field.interior, face ^ 1) && !is_mirror)) {
      fail(rule.label, " reads it in ", read.cells, ", but across that face it may read only the interior, ",
           field.interior, sets_nodes ? ", without the nodes that it sets" : "");
    }
  }
}

void trim_corners(const Plan& plan, Block& block) { CornerTrimming(plan).run(block); }

}  // namespace weft::detail
