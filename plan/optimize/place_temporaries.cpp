#include <algorithm>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

/// The positions, in the order written, of the first and the last task that need a temporary's array.
struct Lifetime {
  int first = 0;
  int last = 0;
};

class LifetimeSurvey {
 public:
  explicit LifetimeSurvey(Plan& plan) : plan_(plan) {}

  std::map<int, Lifetime> run() {
    walk(plan_.step, {});
    return std::move(lifetimes_);
  }

 private:
  void note(int field, std::span<const int> scratch) {
    FieldPlan& entry = plan_.fields[field];
    if (!entry.has_inferred_bounds()) return;
    if (std::ranges::count(scratch, field) > 0) {
      if (entry.storage == Storage::none) entry.storage = Storage::scratch;
      return;
    }
    entry.storage = Storage::array;
    lifetimes_.try_emplace(field, Lifetime{position_}).first->second.last = position_;
  }

  void walk(const Block& block, std::span<const int> scratch) {
    for (const Task& task : block) {
      const int start = ++position_;
      if (const auto* kernel = task.as<KernelTask>()) {
        for (const FieldAccess& access : kernel->accesses) note(access.field, scratch);
      }
      if (const auto* call = task.as<CallTask>()) {
        for (const int field : call->reads) note(field, {});
        for (const int field : call->writes) note(field, {});
      }
      const auto* tiled = task.as<TiledTask>();
      for_each_block(task, [&](const Block& inner) { walk(inner, tiled != nullptr ? tiled->scratch : scratch); });
      // The kernels of a chain run interleaved. In a loop, what was written before it is read again in the next pass.
      if (tiled == nullptr && task.as<LoopTask>() == nullptr) continue;
      for (auto& [field, lifetime] : lifetimes_) {
        if (lifetime.last < start || (tiled == nullptr && lifetime.first > start)) continue;
        lifetime = {std::min(lifetime.first, start), position_};
      }
    }
  }

  Plan& plan_;
  std::map<int, Lifetime> lifetimes_;
  int position_ = 0;
};

bool can_share_array(const FieldPlan& a, const FieldPlan& b) {
  return a.dtype == b.dtype && a.part == b.part && a.field.options().components == b.field.options().components;
}

}  // namespace

void place_temporaries(Plan& plan, bool share) {
  for (FieldPlan& field : plan.fields) {
    if (field.has_inferred_bounds()) field.storage = Storage::none;
  }
  const std::map<int, Lifetime> lifetimes = LifetimeSurvey(plan).run();
  std::vector<std::pair<int, Lifetime>> by_start(lifetimes.begin(), lifetimes.end());
  std::ranges::sort(by_start, {}, [](const auto& entry) { return std::pair(entry.second.first, entry.first); });

  std::map<int, int> busy_until;  // by owner
  for (const auto& [number, lifetime] : by_start) {
    FieldPlan& field = plan.fields[number];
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
