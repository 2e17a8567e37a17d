#include "weft/sim/executors/cpu/tile_traffic.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/schedule/tile_shape.hpp"

namespace weft::detail {
namespace {

/// What one stage does with one whole array.
struct ArrayVisit {
  std::size_t link = 0;
  std::set<int> components{};
  std::int64_t front = -limits::coordinate;  ///< the furthest that it reaches from a tile, along the march
  bool is_steady = true;                     ///< whether it walks most of the array by offsets, in every step
  bool reads = false;
};

class TrafficPlanner {
 public:
  TrafficPlanner(const Plan& plan, const TiledTask& tiled, const TileGrid& grid)
      : plan_(plan), schedule_(tiled.schedule), grid_(grid), links_(links_of(tiled.body)), traffic_(links_.size()) {
    for (std::size_t link = 0; link < links_.size(); ++link) {
      if (!schedule_.parts.back()[link].empty() && links_[link].kernel()->is_bulk()) add_visits(link);
    }
  }

  std::vector<KernelTraffic> run(const WindowLayout& windows, const CpuProperties& machine) {
    if (schedule_.is_cached) return std::move(traffic_);
    double bytes = 0;
    double tile_bytes = 0;
    for (const auto& [field, visits] : visits_) {
      bytes += plan_.fields[field].bytes();
      const Box& cells = links_[visits.front().link].kernel()->box;
      tile_bytes += cell_bytes(field, visits.front()) * static_cast<double>(grid_.usual_share(cells).cells());
    }
    const bool is_one_pass = schedule_.steps() == 1;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      const bool is_last = is_one_pass && bytes > static_cast<double>(machine.l3_bytes) && stores_only_results(link);
      traffic_[link].first_use = is_last ? CpuUse::last_tiles : CpuUse::first_tiles;
    }
    if (is_one_pass && fetches_next_tile(static_cast<double>(windows.thread_bytes()), tile_bytes, machine))
      share_arrays();
    return std::move(traffic_);
  }

 private:
  void add_visits(std::size_t link) {
    const KernelTask& task = *links_[link].kernel();
    const TilePart& part = schedule_.parts.back()[link].front();
    const int march = grid_.march_axis();
    for (const FieldAccess& access : task.accesses) {
      if (schedule_.is_scratch(access.field)) continue;
      std::vector<ArrayVisit>& visits = visits_[access.field];
      if (visits.empty() || visits.back().link != link) visits.push_back({link});
      ArrayVisit& visit = visits.back();
      for (int component = access.first_component; component < access.end_component; ++component)
        visit.components.insert(component);
      visit.reads = visit.reads || !access.writes();
      const std::optional<Box> offsets = tile_offsets(access, part.scale);
      visit.is_steady = visit.is_steady && offsets && access.offset && links_[link].sides.empty() &&
                        std::ranges::max(part.scale) == 1 && 2 * task.box.cells() > schedule_.span.cells();
      if (offsets) visit.front = std::max(visit.front, offsets->upper[march] - part.skew[march]);
    }
  }

  [[nodiscard]] double cell_bytes(int field, const ArrayVisit& visit) const {
    return static_cast<double>(visit.components.size()) * size_of(plan_.fields[field].dtype);
  }

  [[nodiscard]] bool stores_only_results(std::size_t link) const {
    const KernelTask* task = links_[link].kernel();
    return task != nullptr && std::ranges::all_of(task->accesses, [&](const FieldAccess& access) {
             const auto found = visits_.find(access.field);
             return !access.writes() ||
                    (found != visits_.end() && std::ranges::none_of(found->second, &ArrayVisit::reads));
           });
  }

  /// Each array goes to the stage that is left with the fewest bytes for its arithmetic. Those with least choice go
  /// first.
  void share_arrays() {
    std::multimap<std::size_t, int> by_choice;
    for (const auto& [field, visits] : visits_) {
      if (std::ranges::all_of(visits, &ArrayVisit::is_steady)) by_choice.emplace(visits.size(), field);
    }
    std::vector<double> loads(links_.size());
    std::vector<double> arithmetic(links_.size());
    for (std::size_t link = 0; link < links_.size(); ++link)
      arithmetic[link] = links_[link].kernel() == nullptr ? 0 : arithmetic_cost(*links_[link].kernel());
    for (const auto& entry : by_choice) {
      const int field = entry.second;
      const std::vector<ArrayVisit>& visits = visits_.at(field);
      const auto differs = [&](const ArrayVisit& visit) { return visit.components != visits.front().components; };
      if (std::ranges::any_of(visits, differs)) continue;
      const double bytes = cell_bytes(field, visits.front());
      const ArrayVisit& chosen = *std::ranges::min_element(visits, {}, [&](const ArrayVisit& visit) {
        return (loads[visit.link] + bytes) / std::max(arithmetic[visit.link], 1.0);
      });
      loads[chosen.link] += bytes;
      give(field, visits, chosen);
    }
  }

  /// The first to visit an array fetches it just ahead of itself, as it would alone.
  void give(int field, const std::vector<ArrayVisit>& visits, const ArrayVisit& chosen) {
    const int march = grid_.march_axis();
    const std::int64_t layers =
        grid_.widest(march) + std::ranges::max(visits, {}, &ArrayVisit::front).front - chosen.front;
    for (const ArrayVisit& visit : visits) {
      if (&visit != &chosen || &visit != &visits.front())
        traffic_[visit.link].fetches[field] = on_axis(schedule_.span.rank(), march, &visit == &chosen ? layers : 0);
    }
  }

  const Plan& plan_;
  const Schedule& schedule_;
  const TileGrid& grid_;
  std::vector<ChainLink> links_;
  std::map<int, std::vector<ArrayVisit>> visits_;  // by field
  std::vector<KernelTraffic> traffic_;
};

}  // namespace

std::vector<KernelTraffic> tile_traffic(const Plan& plan, const TiledTask& tiled, const TileGrid& grid,
                                        const WindowLayout& windows, const CpuProperties& machine) {
  return TrafficPlanner(plan, tiled, grid).run(windows, machine);
}

}  // namespace weft::detail
