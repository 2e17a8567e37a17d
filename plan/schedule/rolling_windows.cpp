#include "weft/plan/schedule/rolling_windows.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/graph/step_graph.hpp"

namespace weft::detail {
namespace {

/// Columns hand each other whole boxes, in which another store of the kernel must not have filled the gaps.
bool has_interleaved_stores(const KernelTask& task, const FieldAccess& store) {
  return store.mode == Mode::may_write && std::ranges::any_of(task.accesses, [&](const FieldAccess& other) {
           return other.writes() && other.field == store.field && other.shares_component(store) &&
                  other.offset != store.offset;
         });
}

/// For each link, the number of the lifetime that each of its temporaries is in. A lifetime starts where nothing that
/// the temporary has held is read again.
class LifetimeNumbers {
 public:
  LifetimeNumbers(const Plan& plan, const std::vector<ChainLink>& links, const std::vector<int>& scratch)
      : plan_(plan), scratch_(scratch.begin(), scratch.end()), numbers_(links.size()) {
    for (std::size_t position = links.size(); position-- > 0;) {
      if (links[position].kernel() != nullptr) step_back(links[position], numbers_[position]);
    }
  }

  [[nodiscard]] const std::map<int, int>& at(std::size_t position) const { return numbers_[position]; }

 private:
  struct Reader {
    int component;
    const ChainLink* link;
  };

  void step_back(const ChainLink& link, std::map<int, int>& numbers) {
    const KernelTask& task = *link.kernel();
    for (const FieldAccess& access : task.accesses) {
      if (!scratch_.contains(access.field)) continue;
      std::vector<Reader>& readers = readers_[access.field];
      if (!numbers.contains(access.field)) {
        if (readers.empty()) current_[access.field] = count_++;
        numbers[access.field] = current_[access.field];
      }
      if (!overwrites(plan_, task, access)) continue;
      std::erase_if(readers, [&](const Reader& reader) {
        return reader.component == access.first_component && reader.link->implies(link);
      });
    }
    for (const FieldAccess& access : task.accesses) {
      if (!scratch_.contains(access.field) || overwrites(plan_, task, access)) continue;
      for (int component = access.first_component; component < access.end_component; ++component)
        readers_[access.field].push_back({component, &link});
    }
  }

  const Plan& plan_;
  std::set<int> scratch_;
  std::vector<std::map<int, int>> numbers_;
  std::map<int, std::vector<Reader>> readers_;  // by field, those that still wait for their writer
  std::map<int, int> current_;
  int count_ = 0;
};

void widen(RollingWindow& window, const FieldAccess& access, const TilePart& part) {
  const Box offsets = moved(*tile_offsets(access, part.scale), opposite(part.skew));
  if (window.below.empty()) {
    window.below = window.above = offsets.lower;
    window.cells = image(access.map, part.box);
  }
  for (int axis = 0; axis < offsets.rank(); ++axis) {
    window.below[axis] = std::min(window.below[axis], offsets.lower[axis]);
    window.above[axis] = std::max(window.above[axis], offsets.upper[axis] - 1);
  }
  window.cells = hull(window.cells, image(access.map, part.box));
}

}  // namespace

std::vector<int> temporaries_for_windows(const Plan& plan, const TiledTask& tiled, std::vector<int> temporaries) {
  std::set<int> whole;
  for_each_task<KernelTask>(tiled.opening, [&](const KernelTask& task) { whole.insert(task.halo->field); });
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (std::size_t position = 0; position < links.size(); ++position) {
    const KernelTask* task = links[position].kernel();
    if (task == nullptr) continue;
    const bool is_anywhere = tiled.schedule.deferred.contains(position) || has_users_list(plan, *task);
    const std::vector<TilePart>& parts = tiled.schedule.parts.back()[position];
    const Index scale = parts.empty() ? Index::filled(task->box.rank(), 1) : parts.front().scale;
    for (const FieldAccess& access : task->accesses) {
      if (std::ranges::count(temporaries, access.field) == 0) continue;
      // A kernel on a coarser grid may only read the windows of the fine one.
      const bool is_coarse = !is_anywhere && std::ranges::max(scale) > 1 && access.offset;
      const bool is_scatter = access.writes() && !access.offset;
      if (is_anywhere || is_coarse || is_scatter || !tile_offsets(access, scale) ||
          has_interleaved_stores(*task, access))
        whole.insert(access.field);
    }
  }
  std::erase_if(temporaries, [&](int field) { return whole.contains(field); });
  return temporaries;
}

RollingWindows rolling_windows(const Plan& plan, const TiledTask& tiled) {
  const std::vector<ChainLink> links = links_of(tiled.body);
  const LifetimeNumbers lifetimes(plan, links, tiled.schedule.scratch);
  RollingWindows result;
  int part_number = 0;
  for (const auto& step : tiled.schedule.parts) {
    std::map<int, int> by_lifetime;
    for (std::size_t position = 0; position < links.size(); ++position) {
      for (const TilePart& part : step[position]) {
        for (const FieldAccess& access : links[position].kernel()->accesses) {
          const auto lifetime = lifetimes.at(position).find(access.field);
          if (lifetime == lifetimes.at(position).end()) continue;
          const auto [entry, is_new] = by_lifetime.try_emplace(lifetime->second, std::ssize(result.windows));
          if (is_new) result.windows.push_back({.field = access.field, .first = part_number});
          RollingWindow& window = result.windows[entry->second];
          widen(window, access, part);
          window.last = part_number;
          result.numbers[{&part, access.field}] = entry->second;
        }
        ++part_number;
      }
    }
  }
  return result;
}

}  // namespace weft::detail
