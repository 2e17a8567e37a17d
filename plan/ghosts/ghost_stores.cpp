#include "weft/plan/ghosts/ghost_stores.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {
namespace {

/// A boundary passes over the ghosts of other faces too, and the corners that it fills are as good as those.
void follow_boundary(const Plan& plan, const KernelTask& task, FieldGhosts& ghosts) {
  const FieldPlan& entry = plan.fields[task.halo->field];
  const FieldGhosts before = ghosts;
  for (const auto& [store, reads] : reads_by_store(plan, task)) {
    GhostMap& map = ghosts[store->first_component];
    assign_by_rule(entry, store->first_component, store->cells, Ghosts::stored, Ghosts::fresh, map);
    for (const FieldAccess* read : reads) {
      if (read->field != store->field) continue;
      for (int component = read->first_component; component < read->end_component; ++component) {
        for (const GhostMap::Zone& zone : before[component].zones()) {
          if (is_readable(zone.kind) || !intersects(zone.cells, read->cells)) continue;
          map.replace(image(store->map, preimage(read->map, task.box, zone.cells)), Ghosts::fresh, zone.kind);
        }
      }
    }
  }
}

/// The cells that a store's cells stand for.
BoxSet owners_of(const FieldPlan& field, const KernelTask& task, const FieldAccess& store, int component,
                 const Box& cells) {
  BoxSet boxes(cells);
  const bool is_ring = std::ranges::count(task.rings, store.field) > 0;
  if (!is_ring && store.offset && is_zero(*store.offset)) return boxes;
  for (int axis = 0; axis < field.rank(); ++axis) {
    if (field.faces[component][2 * axis].wraps()) boxes = wrapped_into(boxes, field.interior, axis);
  }
  return boxes;
}

/// A store into the ghosts of a wall leaves the others alone, but for their periodic images.
void make_stale_from(const FieldPlan& field, int component, const Box& written, GhostMap& map) {
  if (written.empty()) return;
  if (intersects(written, field.interior)) {
    map.make_stale();
    return;
  }
  const Box all = grown(field.interior, field.ghost);
  Box in_line = written;
  Box own_zone = written;
  for (int axis = 0; axis < field.rank(); ++axis) {
    if (!field.faces[component][2 * axis].wraps() || intersection(written, field.interior).extent(axis) == 0) continue;
    in_line = with_range(in_line, axis, all.lower[axis], all.upper[axis]);
    own_zone = with_range(own_zone, axis, field.interior.lower[axis], field.interior.upper[axis]);
  }
  for (const Box& corner : without({in_line}, own_zone)) {
    for (const Ghosts kind : {Ghosts::fresh, Ghosts::given}) map.replace(corner, kind, Ghosts::stale);
  }
}

void follow_stage(const Plan& plan, const KernelTask& task, GhostState& ghosts) {
  for (const FieldAccess& store : task.accesses) {
    if (!store.writes() || ghosts[store.field].empty()) continue;
    const FieldPlan& field = plan.fields[store.field];
    for (int component = store.first_component; component < store.end_component; ++component) {
      for (const Box& cells : owners_of(field, task, store, component, store.cells))
        make_stale_from(field, component, cells, ghosts[store.field][component]);
    }
  }
  for (const FieldAccess& store : task.accesses) {
    const FieldPlan& field = plan.fields[store.field];
    if (!store.writes() || ghosts[store.field].empty() || field.interior.contains(store.cells)) continue;
    GhostMap& map = ghosts[store.field][store.first_component];
    for (const Box& sure : surely_written(plan, task, store)) {
      BoxSet boxes = owners_of(field, task, store, store.first_component, sure);
      if (std::ranges::count(task.rings, store.field) == 0) boxes.add(sure);
      for (const Box& cells : boxes)
        assign_by_rule(field, store.first_component, cells, plan.is_applied ? Ghosts::fixed : Ghosts::stored,
                       Ghosts::fresh, map);
    }
  }
}

}  // namespace

void follow_stores(const Plan& plan, const KernelTask& task, GhostState& ghosts) {
  if (!task.halo) {
    follow_stage(plan, task, ghosts);
  } else if (FieldGhosts& own = ghosts[task.halo->field]; !own.empty()) {
    follow_boundary(plan, task, own);
  }
}

}  // namespace weft::detail
