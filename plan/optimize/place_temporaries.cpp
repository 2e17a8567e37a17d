#include <algorithm>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

/// Indices from data have been checked against the ghosts that the Program's own temporaries may lend each other.
bool can_share_array(const FieldPlan& a, const FieldPlan& b) {
  return holds_recurring_value(a.field) == holds_recurring_value(b.field) && a.dtype == b.dtype && a.part == b.part &&
         a.field.options().components == b.field.options().components;
}

}  // namespace

void place_temporaries(Plan& plan, bool share) {
  for (FieldPlan& field : plan.fields) {
    if (field.is_transient()) field.storage = Storage::none;
  }
  for_each_task<TiledTask>(plan.step, [&](const TiledTask& tiled) {
    for (const int field : tiled.schedule.scratch) plan.fields[field].storage = Storage::scratch;
  });
  const std::map<int, Liveness::Lifetime> lifetimes = Liveness(plan).lifetimes();
  std::vector<std::pair<int, Liveness::Lifetime>> by_start(lifetimes.begin(), lifetimes.end());
  std::ranges::sort(by_start, {}, [](const auto& entry) { return std::pair(entry.second.first, entry.first); });

  std::map<int, int> busy_until;  // by owner
  for (const auto& [number, lifetime] : by_start) {
    FieldPlan& field = plan.fields[number];
    if (!field.is_transient()) continue;
    field.storage = Storage::array;
    const int first = lifetime.first;
    const auto free = std::ranges::find_if(busy_until, [&](const auto& owner) {
      return share && owner.second < first && can_share_array(plan.fields[owner.first], field);
    });
    if (free != busy_until.end()) {
      FieldPlan& owner = plan.fields[free->first];
      field.owner = free->first;
      std::ranges::transform(owner.halo, field.halo, owner.halo.begin(), std::ranges::max);
      plan.reasons.push_back(concat(quote(field.field.name()), " reuses the array of ", quote(owner.field.name()),
                                    ", which is no longer needed by then"));
    }
    busy_until[field.owner] = lifetime.last;
  }
}

}  // namespace weft::detail
