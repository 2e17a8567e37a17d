#include "weft/plan/ranks/halo_cost.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <vector>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/ranks/clip_tiles.hpp"
#include "weft/plan/ranks/kernel_split.hpp"
#include "weft/plan/required_regions.hpp"

namespace weft::detail {
namespace {

class HaloSurvey {
 public:
  HaloSurvey(const Plan& plan, const TiledTask& tiled)
      : shares_(plan),
        tiled_(with_splits(shares_, tiled)),
        links_(links_of(tiled_.body)),
        position_(Index::filled(plan.grid.rank(), 0)),
        cost_{.slabs = Index::filled(tiled.schedule.span.rank(), 1)} {}

  HaloCost run() {
    find_middle();
    const ClippedTiles clipped = clip_tiles(shares_, position_, tiled_);
    const double own = std::max(own_cells(), 1.0);
    cost_.repeated = std::max(cells_in(clipped.parts.back()) / own - 1, 0.0);
    cost_.growth = std::max(cells_in(clipped.parts.front()) - cells_in(clipped.parts.back()), 0.0) / own /
                   std::max(tiled_.schedule.steps() - 1, 1);
    const std::set<int> changed = changed_fields();
    std::set<int> peers;
    for (const Patch& patch : clipped.fetched) {
      if (changed.contains(patch.field)) cost_.bytes += fetch(patch, peers) / tiled_.schedule.steps();
    }
    cost_.messages = static_cast<double>(peers.size());
    count_exchanges_apart(changed);
    return cost_;
  }

 private:
  [[nodiscard]] bool is_bulk(std::size_t link) const {
    return !tiled_.schedule.parts.back()[link].empty() && links_[link].kernel()->is_bulk();
  }

  /// Among the ranks that run the largest kernel.
  void find_middle() {
    const KernelTask* largest = nullptr;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      if (is_bulk(link) && (largest == nullptr || links_[link].kernel()->box.cells() > largest->box.cells()))
        largest = links_[link].kernel();
    }
    for (int axis = 0; largest != nullptr && axis < std::min(position_.size(), cost_.slabs.size()); ++axis) {
      if (!largest->split->leads[axis]) continue;
      const auto [first, last, stride] = running_slabs(shares_, *largest->split, axis, largest->box);
      cost_.slabs[axis] = (last - first) / stride + 1;
      position_[axis] = first + cost_.slabs[axis] / 2 * stride;
    }
  }

  [[nodiscard]] double own_cells() const {
    double cells = 0;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      const KernelTask* task = links_[link].kernel();
      if (const auto own = is_bulk(link) ? cells_at(shares_, *task->split, position_, task->box) : std::nullopt)
        cells += static_cast<double>(own->cells());
    }
    return cells;
  }

  [[nodiscard]] double cells_in(const std::vector<std::vector<TilePart>>& step) const {
    double cells = 0;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      for (const TilePart& part : step[link]) cells += is_bulk(link) ? static_cast<double>(part.box.cells()) : 0;
    }
    return cells;
  }

  /// The others are taken to be fetched once in a run.
  [[nodiscard]] std::set<int> changed_fields() const {
    std::set<int> fields;
    for (int number = 0; const FieldPlan& field : shares_.plan().fields) {
      if (field.written || field.rotated) fields.insert(number);
      ++number;
    }
    return fields;
  }

  /// Adds the holders of the elements, and returns their bytes.
  double fetch(const Patch& patch, std::set<int>& peers) const {
    const int own = shares_.decomposition().process_at(position_);
    std::ranges::copy(shares_.holders(patch.field, patch.cells, own), std::inserter(peers, peers.end()));
    return static_cast<double>(patch.cells.cells()) * size_of(shares_.plan().fields[patch.field].dtype);
  }

  void count_exchanges_apart(std::set<int> stale) {
    for (std::size_t link = 0; link < links_.size(); ++link) {
      if (const auto* rotate = links_[link].task->as<RotateTask>())
        stale.insert(rotate->fields.begin(), rotate->fields.end());
      if (!is_bulk(link)) continue;
      const KernelTask& task = *links_[link].kernel();
      RequiredRegions lacking(shares_.plan(), [&](int field, const Box& elements) {
        return stale.contains(field) ? without(elements, shares_.held(position_, field, elements)) : BoxSet();
      });
      if (const std::optional<Box> cells = cells_at(shares_, *task.split, position_, task.box))
        lacking.step_back(task, std::span(&*cells, 1));
      // Both sides of a branch are taken to be as likely.
      const double share = std::ldexp(1.0, -static_cast<int>(links_[link].sides.size()));
      std::set<int> peers;
      lacking.for_each([&](const Patch& patch) {
        cost_.bytes_apart += share * fetch(patch, peers);
        stale.erase(patch.field);
      });
      cost_.exchanges_apart += peers.empty() ? 0 : share;
      cost_.messages_apart += share * static_cast<double>(peers.size());
      for (const FieldAccess& store : task.accesses) {
        if (store.writes()) stale.insert(store.field);
      }
    }
  }

  Shares shares_;
  TiledTask tiled_;
  std::vector<ChainLink> links_;
  Index position_;
  HaloCost cost_;
};

}  // namespace

HaloCost halo_cost(const Plan& plan, const TiledTask& tiled) {
  if (plan.grid.sharing() == nullptr) return {.slabs = Index::filled(tiled.schedule.span.rank(), 1)};
  return HaloSurvey(plan, tiled).run();
}

}  // namespace weft::detail
