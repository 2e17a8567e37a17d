#include "weft/plan/ghosts/ghost_map.hpp"

#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail {

GhostMap::GhostMap(const FieldPlan& field) {
  std::vector<Zone> zones;
  for (const Box& cells : without({grown(field.interior, field.ghost)}, field.interior))
    zones.push_back({cells, Ghosts::undefined});
  zones_ = std::make_shared<std::vector<Zone>>(std::move(zones));
}

Ghosts GhostMap::worst_in(const Box& cells) const {
  Ghosts worst = Ghosts::fixed;
  for (const Zone& zone : *zones_) {
    if (zone.kind > worst && intersects(zone.cells, cells)) worst = zone.kind;
  }
  return worst;
}

template <class Rule>
void GhostMap::change(const Box& cells, const Rule& rule) {
  const auto changes = [&](const Zone& zone) { return rule(zone.kind) != zone.kind && intersects(zone.cells, cells); };
  if (std::ranges::none_of(*zones_, changes)) return;
  std::map<Ghosts, BoxSet> by_kind;
  for (const Zone& zone : *zones_) {
    if (!changes(zone)) {
      by_kind[zone.kind].add(zone.cells);
      continue;
    }
    by_kind[rule(zone.kind)].add(intersection(zone.cells, cells));
    for (const Box& rest : without({zone.cells}, cells)) by_kind[zone.kind].add(rest);
  }
  std::vector<Zone> zones;
  for (const auto& [kind, boxes] : by_kind) {
    for (const Box& box : boxes) zones.push_back({box, kind});
  }
  zones_ = std::make_shared<std::vector<Zone>>(std::move(zones));
}

void GhostMap::assign(const Box& cells, Ghosts kind) {
  change(cells, [&](Ghosts /*old*/) { return kind; });
}

void GhostMap::replace(const Box& cells, Ghosts from, Ghosts to) {
  change(cells, [&](Ghosts old) { return old == from ? to : old; });
}

void GhostMap::make_stale() {
  if (zones_->empty()) return;
  Box all = zones_->front().cells;
  for (const Zone& zone : *zones_) all = hull(all, zone.cells);
  change(all, [](Ghosts old) { return old == Ghosts::fresh || old == Ghosts::given ? Ghosts::stale : old; });
}

void GhostMap::join(const GhostMap& other) {
  if (zones_ == other.zones_) return;
  for (const Zone& zone : other.zones()) change(zone.cells, [&](Ghosts old) { return std::max(old, zone.kind); });
}

bool operator==(const GhostMap& a, const GhostMap& b) {
  return a.zones_ == b.zones_ || std::ranges::all_of(a.zones(), [&](const GhostMap::Zone& one) {
           return std::ranges::none_of(b.zones(), [&](const GhostMap::Zone& other) {
             return one.kind != other.kind && intersects(one.cells, other.cells);
           });
         });
}

FieldGhosts undefined_ghosts(const FieldPlan& field) {
  if (field.has_inferred_bounds() || field.is_list() || is_zero(field.ghost)) return {};
  return FieldGhosts(field.components(), GhostMap(field));
}

FieldGhosts users_ghosts(const FieldPlan& field) {
  FieldGhosts ghosts = undefined_ghosts(field);
  for (int component = 0; component < std::ssize(ghosts); ++component) {
    assign_by_rule(field, component, grown(field.interior, field.ghost), Ghosts::fixed, Ghosts::given,
                   ghosts[component]);
  }
  return ghosts;
}

void make_stale(FieldGhosts& ghosts) { std::ranges::for_each(ghosts, &GhostMap::make_stale); }

Box beyond_face(const FieldPlan& field, int face) {
  const int axis = face / 2;
  const std::int64_t start =
      face % 2 == 0 ? field.interior.lower[axis] - field.ghost[axis] : field.interior.upper[axis];
  return with_range(grown(field.interior, field.ghost), axis, start, start + field.ghost[axis]);
}

Box on_face(const FieldPlan& field, int face) {
  const Box all = beyond_face(field, face);
  return with_range(field.interior, face / 2, all.lower[face / 2], all.upper[face / 2]);
}

void assign_by_rule(const FieldPlan& field, int component, const Box& cells, Ghosts without_rule, Ghosts with_rule,
                    GhostMap& map) {
  BoxSet open(cells);
  for (int face = 0; face < 2 * field.rank(); ++face) {
    if (!field.faces[component][face].is_filled()) continue;
    map.assign(intersection(cells, beyond_face(field, face)), with_rule);
    open.remove(beyond_face(field, face));
  }
  for (const Box& box : open) map.assign(box, without_rule);
}

}  // namespace weft::detail
