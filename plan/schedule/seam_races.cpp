#include "weft/plan/schedule/seam_races.hpp"

#include <map>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/lower/check_races.hpp"

namespace weft::detail {
namespace {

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
  std::multimap<Variable, const FieldAccess*> stores;
  for (const FieldAccess& store : task.accesses) {
    for (int k = store.first_component; store.writes() && store.offset && !task.halo && k < store.end_component; ++k)
      stores.emplace(Variable{store.field, k}, &store);
  }
  std::set<Index> asked;
  for (const FieldAccess& other : task.accesses) {
    const auto end = stores.lower_bound({other.field, other.end_component});
    for (auto entry = stores.lower_bound({other.field, other.first_component}); entry != end; ++entry) {
      const FieldAccess& store = *entry->second;
      if (!other.offset || other.offset == store.offset) continue;
      for (Index distance : turns_around(plan.fields[store.field], axes)) {
        if (!intersects(moved(other.cells, distance), store.cells)) continue;
        for (int axis = 0; axis < distance.size(); ++axis)
          distance[axis] += (*other.offset)[axis] - (*store.offset)[axis];
        if (asked.insert(distance).second && (is_zero(distance) || !keeps_cells_apart(task.function.body(), distance)))
          return store.field;
      }
    }
  }
  return std::nullopt;
}

}  // namespace weft::detail
