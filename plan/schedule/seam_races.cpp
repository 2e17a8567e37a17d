#include "weft/plan/schedule/seam_races.hpp"

#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/error.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"

namespace weft::detail {
namespace {

/// Asks the check for races whether a kernel on the task's cells could update in place from this distance.
bool is_kept_apart(const KernelTask& task, const Index& distance) {
  const Field probe("probe", distance.size());
  CreateKernelConfig config = task.function.config();
  config.assume_independent = false;
  try {
    const KernelFunction function({store_into(element_of(probe, {}, {}), element_of(probe, distance, {}))}, config);
    return function.body().unproved_races.empty();
  } catch (const Error&) {
    return false;
  }
}

/// Each way to go round once or not at all on each of the axes.
std::vector<Index> turns_around(const FieldPlan& field, const std::vector<int>& axes) {
  std::vector turns{Index::filled(field.rank(), 0)};
  for (const int axis : axes) {
    for (Index turn : std::vector(turns)) {
      for (const int direction : {-1, 1}) {
        turn[axis] = direction * field.interior.extent(axis);
        turns.push_back(turn);
      }
    }
  }
  turns.erase(turns.begin());
  return turns;
}

}  // namespace

std::optional<int> race_across_seams(const Plan& plan, const KernelTask& task, const std::vector<int>& axes) {
  std::set<Index> asked;
  for (const FieldAccess& store : task.accesses) {
    if (!store.writes() || !store.offset || task.halo) continue;
    for (const FieldAccess& other : task.accesses) {
      if (other.field != store.field || !other.shares_component(store) || !other.offset || other.offset == store.offset)
        continue;
      for (Index distance : turns_around(plan.fields[store.field], axes)) {
        if (!intersects(moved(other.cells, distance), store.cells)) continue;
        for (int axis = 0; axis < distance.size(); ++axis)
          distance[axis] += (*other.offset)[axis] - (*store.offset)[axis];
        if (asked.insert(distance).second && (is_zero(distance) || !is_kept_apart(task, distance))) return store.field;
      }
    }
  }
  return std::nullopt;
}

}  // namespace weft::detail
