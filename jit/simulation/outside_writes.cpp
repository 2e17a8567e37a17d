#include "weft/jit/simulation/outside_writes.hpp"

#include <cstring>

#include "weft/ir/core/error.hpp"
#include "weft/ir/plan/boxes.hpp"

namespace weft::detail {
namespace {

/// Its low bytes are a NaN in each float type, and no usual number in an integer type.
std::uint64_t mark_of(DType type) {
  if (type == boolean) return 1;
  return size_of(type) == 8 ? 0x7ff8'a5a5'a5a5'a5a5 : size_of(type) == 4 ? 0x7fe5'a5a5 : 0x7fe5;
}

/// Whether this process holds the face.
bool has_face(const FieldPlan& field, int entry) {
  const int axis = entry % face_count / 2;
  return !field.part.empty() && (entry % 2 == 0 ? field.part.lower[axis] == field.interior.lower[axis]
                                                : field.part.upper[axis] == field.interior.upper[axis]);
}

/// Calls `visit` with the address of each ghost of one component and face.
template <class Visit>
void for_each_ghost(const FieldPlan& field, const Buffer& buffer, int entry, const Visit& visit) {
  const int axis = entry % face_count / 2;
  const std::int64_t start =
      entry % 2 == 0 ? field.interior.lower[axis] - field.ghost[axis] : field.interior.upper[axis];
  const Box cells = with_range(field.part, axis, start, start + field.ghost[axis]);
  if (!has_face(field, entry)) return;
  const Index component = components_of(field.field)[entry / face_count];
  for (std::int64_t number = 0, count = cells.cells(); number < count; ++number) {
    Index element;
    std::int64_t rest = number;
    for (int dimension = 0; dimension < cells.rank(); rest /= cells.extent(dimension++)) {
      element.push_back(cells.lower[dimension] + rest % cells.extent(dimension));
    }
    for (const std::int64_t index : component) element.push_back(index);
    visit(buffer.address(element));
  }
}

bool would_be_refused(const Plan& plan, const GhostState& ghosts) {
  try {
    GhostTracker(plan).after(ghosts, limits::coordinate);
    return false;
  } catch (const Error&) {
    return true;
  }
}

bool holds_only_marks(const FieldPlan& field, const Array& array, int entry) {
  const Hold hold = hold_of(array, Intent::read);
  const std::uint64_t mark = mark_of(field.dtype);
  bool all = has_face(field, entry);
  for_each_ghost(field, hold.view().buffer(), entry,
                 [&](const void* ghost) { all = all && std::memcmp(ghost, &mark, size_of(field.dtype)) == 0; });
  return all;
}

}  // namespace

void OutsideWrites::expect(Runner& runner, int field, const GhostState& ghosts) {
  if (runner.arrays().has_home(field)) return;
  const FieldPlan& entry = runner.plan().fields[field];
  const ArraySlot& slot = runner.arrays().slot(field);
  Watch& watch = watches_[slot.serial];
  std::vector<int> missing;
  for (int position = 0; position < std::ssize(ghosts[field]); ++position) {
    const bool is_read = entry.faces[position / face_count][position % face_count].read;
    if (is_read && ghosts[field][position] == Ghosts::undefined && !watch.marked.contains(position))
      missing.push_back(position);
  }
  if (!missing.empty() && would_be_refused(runner.plan(), ghosts)) {
    const Hold hold = hold_of(*slot.array, Intent::read_write);
    const std::uint64_t mark = mark_of(entry.dtype);
    for (const int position : missing) {
      for_each_ghost(entry, hold.view().buffer(), position,
                     [&](void* ghost) { std::memcpy(ghost, &mark, size_of(entry.dtype)); });
    }
    watch.marked.insert(missing.begin(), missing.end());
  }
  watch.stamp = storage_of(*slot.array).stamp();
}

void OutsideWrites::notice(Runner& runner, GhostState& ghosts) {
  FieldArrays& arrays = runner.arrays();
  for (int number = 0; number < std::ssize(ghosts); ++number) {
    const auto watch = arrays.has_array(number) ? watches_.find(arrays.slot(number).serial) : watches_.end();
    if (watch == watches_.end() || !storage_of(arrays.array(number)).written_since(watch->second.stamp)) continue;
    const FieldPlan& field = runner.plan().fields[number];
    const std::vector<Ghosts> filled = filled_ghosts(field);
    arrays.has_home(number) ? void(ghosts[number] = filled) : make_stale(ghosts[number]);
    std::erase_if(watch->second.marked, [&](int position) {
      Ghosts& state = ghosts[number][position];
      if (state == Ghosts::undefined && !holds_only_marks(field, arrays.array(number), position))
        state = filled[position];
      return state != Ghosts::undefined;
    });
    watch->second.stamp = storage_of(arrays.array(number)).stamp();
  }
}

void OutsideWrites::settle(Runner& runner) {
  FieldArrays& arrays = runner.arrays();
  std::map<std::uint64_t, Watch> kept;
  for (int number = 0; number < std::ssize(runner.plan().fields); ++number) {
    if (!arrays.has_array(number) || is_zero(runner.plan().fields[number].ghost)) continue;
    const ArraySlot& slot = arrays.slot(number);
    kept.insert(watches_.extract(slot.serial));
    if (arrays.has_home(number) || kept.contains(slot.serial))
      kept[slot.serial].stamp = storage_of(*slot.array).stamp();
  }
  watches_ = std::move(kept);
}

}  // namespace weft::detail
