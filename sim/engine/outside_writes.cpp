#include "weft/sim/engine/outside_writes.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail {
namespace {

/// The undefined ghosts of one component that the user may set, and that something may then read.
BoxSet awaited_ghosts(const FieldPlan& field, int component, const GhostMap& map) {
  BoxSet boxes;
  for (const GhostMap::Zone& zone : map.zones()) {
    if (zone.kind == Ghosts::undefined) boxes.add(zone.cells);
  }
  for (int face = 0; face < 2 * field.rank() && !boxes.empty(); ++face) {
    const FacePlan& plan = field.faces[component][face];
    const Box all = beyond_face(field, face);
    if (plan.is_filled() || !(plan.read || field.exposed)) {
      boxes.remove(all);
    } else if (!field.corners_read && !field.exposed) {
      for (const Box& corner : without({all}, on_face(field, face))) boxes.remove(corner);
    }
  }
  return boxes;
}

std::vector<Box> awaited_elements(const FieldPlan& field, const FieldGhosts& ghosts) {
  // Among ranks, what lies beyond a cut is the neighbour's.
  Box held = grown(field.interior, field.ghost);
  for (int axis = 0; axis < field.rank(); ++axis) {
    if (field.part.lower[axis] > field.interior.lower[axis]) held.lower[axis] = field.part.lower[axis];
    if (field.part.upper[axis] < field.interior.upper[axis]) held.upper[axis] = field.part.upper[axis];
  }
  std::vector<Box> elements;
  for (int component = 0; component < std::ssize(ghosts) && !field.part.empty(); ++component) {
    for (const Box& cells : awaited_ghosts(field, component, ghosts[component]))
      elements.push_back(with_component(intersection(cells, held), field.field, component));
  }
  return elements;
}

}  // namespace

OutsideWrites::~OutsideWrites() {
  try {
    take();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed GPU also fails its next use
  }
}

void OutsideWrites::watch(Runner& runner, int field, const FieldGhosts& ghosts) {
  const std::optional<Array> array = runner.arrays().home(field);
  if (!array || watches_.contains(field)) return;
  ArrayStorage& storage = storage_of(*array);
  const std::vector<Box> unset =
      runner.arrays().is_given(field) ? std::vector<Box>{} : awaited_elements(runner.plan().fields[field], ghosts);
  if (!unset.empty()) storage.watch_unset(unset);
  const bool has_walls = runner.plan().fields[field].rotated && std::ranges::any_of(ghosts, [](const GhostMap& map) {
                           return std::ranges::count(map.zones(), Ghosts::fixed, &GhostMap::Zone::kind) > 0;
                         });
  watches_.emplace(field, Watch{*array, storage.stamp(), !unset.empty(),
                                has_walls ? std::optional(storage.ghost_writes()) : std::nullopt});
}

void OutsideWrites::restart(Runner& runner, const GhostState& ghosts) {
  take();
  for (int field = 0; field < std::ssize(ghosts); ++field) watch(runner, field, ghosts[field]);
}

Writes OutsideWrites::take() {
  Writes writes;
  for (const auto& [field, watch] : std::exchange(watches_, {})) {
    ArrayStorage& storage = storage_of(watch.array);
    std::vector<Box> set = watch.has_unset ? storage.watch_unset({}) : std::vector<Box>{};
    if (storage.written_since(watch.stamp))
      writes[field] = {watch.ghost_writes && watch.ghost_writes != storage.ghost_writes(), std::move(set)};
  }
  return writes;
}

void OutsideWrites::forget(int field) {
  const auto watch = watches_.extract(field);
  if (watch && watch.mapped().has_unset) storage_of(watch.mapped().array).watch_unset({});
}

Writes writes_of_all(const Grid& grid, const Writes& own) {
  if (grid.sharing() == nullptr) return own;
  struct Entry {
    int field = -1;
    bool reaches_ghosts = false;
    Box elements{};
  };
  std::vector<Entry> entries;
  for (const auto& [field, write] : own) {
    entries.push_back({field, write.reaches_ghosts});
    for (const Box& box : write.set) entries.push_back({field, false, box});
  }
  entries.resize(largest_among_ranks(grid, std::ssize(entries)));
  Writes all;
  for (const Entry& entry : entries.empty() ? entries : peers_of(grid).gather_each(std::span<const Entry>(entries))) {
    if (entry.field < 0) continue;
    Write& write = all[entry.field];
    write.reaches_ghosts = write.reaches_ghosts || entry.reaches_ghosts;
    if (entry.elements.rank() > 0) write.set.push_back(entry.elements);
  }
  return all;
}

}  // namespace weft::detail
