// Cell x of a part with skew s runs in the tile that holds x + s. If it touches an element at offset a, and a cell of
// a later part touches that element at offset b, the later cell is x + a - b. So that part needs a skew of at least
// s + b - a, unless the boxes are too thin to hold two such cells, as that of a boundary is.
#include "weft/plan/schedule/skew_parts.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <tuple>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {
namespace {

/// The reads, or the writes, of one array by one part at one group of offsets.
struct ArrayUse {
  bool writes = false;
  Box offsets{};
  Box cells{};           ///< of the part
  std::size_t part = 0;  ///< among all, in order
};

/// A field, whether it is written, and the axes on which the offsets are not 0.
using OffsetGroup = std::tuple<int, bool, Varies>;

/// The arms of a star stay apart, since their hull would reach the edges of the ghosts.
std::map<OffsetGroup, Box> grouped_offsets(const KernelTask& task, const Index& scale) {
  const int rank = task.box.rank();
  std::map<OffsetGroup, Box> result;
  for (const FieldAccess& access : task.accesses) {
    const std::optional<Box> one = tile_offsets(access, scale);
    if (!one) continue;  // nothing in the chain changes it
    Varies axes = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if (one->lower[axis] != 0 || one->upper[axis] != 1) axes |= with_axis(axis);
    }
    Box& all = result.try_emplace({access.field, access.writes(), axes}, *one).first->second;
    all = hull(all, *one);
  }
  return result;
}

bool may_meet(const ArrayUse& a, const ArrayUse& b) {
  for (int axis = 0; axis < a.cells.rank(); ++axis) {
    const auto lowest = [&](const ArrayUse& use) { return use.cells.lower[axis] + use.offsets.lower[axis]; };
    const auto highest = [&](const ArrayUse& use) { return use.cells.upper[axis] + use.offsets.upper[axis] - 2; };
    if (highest(a) < lowest(b) || highest(b) < lowest(a)) return false;
  }
  return true;
}

class Skewing {
 public:
  Skewing(const Plan& plan, TiledTask& tiled) : plan_(plan), tiled_(tiled), earlier_(plan.fields.size()) {}

  void run() {
    Schedule& schedule = tiled_.schedule;
    schedule.order = TileOrder::independent;
    for_each_part(plan_, tiled_, schedule.steps(), [&](auto&&... part) { add(part...); });
    if (!schedule.is_independent() && !schedule.scratch.empty()) delay_scratch();
    std::optional<Box> span;
    for (const Vertex& vertex : vertices_) {
      const Box cells = moved(vertex.part->scaled_box(), vertex.part->skew);
      span = span ? hull(*span, cells) : cells;
    }
    schedule.span = span.value_or(Box{});
  }

 private:
  struct Vertex {
    TilePart* part;
    ChainLink link;
    std::size_t step;
    std::map<std::size_t, Index> lags{};  ///< by earlier part, the least by which this one's skew exceeds its
  };

  void add(const ChainLink& link, std::size_t step, TilePart& part, const std::vector<int>& arrays) {
    const KernelTask& task = *link.kernel();
    const Box cells = possible_cells(plan_, task, part);
    const auto offsets = grouped_offsets(task, part.scale);
    Vertex vertex{&part, link, step};
    for (const auto& [key, range] : offsets) {
      const ArrayUse use{std::get<1>(key), range, cells};
      for (const ArrayUse& before : earlier_[arrays[std::get<0>(key)]]) {
        const Vertex& other = vertices_[before.part];
        const bool is_excluded = other.step == step && other.link.excludes(link);
        if ((use.writes || before.writes) && !is_excluded && may_meet(use, before)) follow(before, use, vertex);
      }
    }
    part.skew = earliest(vertex);
    for (const auto& [key, range] : offsets)
      earlier_[arrays[std::get<0>(key)]].push_back({std::get<1>(key), range, cells, vertices_.size()});
    if (tiled_.schedule.scratch.empty()) vertex.lags.clear();
    vertices_.push_back(std::move(vertex));
  }

  void follow(const ArrayUse& before, const ArrayUse& use, Vertex& vertex) {
    const auto [entry, is_new] = vertex.lags.try_emplace(before.part, Index::filled(use.cells.rank(), 0));
    for (const int axis : tiled_.schedule.axes) {
      const std::int64_t ahead = use.offsets.upper[axis] - 1 - before.offsets.lower[axis];
      const std::int64_t behind = use.offsets.lower[axis] - (before.offsets.upper[axis] - 1);
      if (ahead != 0 || behind != 0) tiled_.schedule.order = TileOrder::skewed;
      const std::int64_t lag = std::min(ahead, before.cells.upper[axis] - 1 - use.cells.lower[axis]);
      entry->second[axis] = is_new ? lag : std::max(entry->second[axis], lag);
    }
  }

  [[nodiscard]] Index earliest(const Vertex& vertex) const {
    Index skew = Index::filled(vertex.part->box.rank(), 0);
    for (bool is_first = true; const auto& [earlier, lag] : vertex.lags) {
      for (const int axis : tiled_.schedule.axes) {
        const std::int64_t needed = vertices_[earlier].part->skew[axis] + lag[axis];
        skew[axis] = is_first ? needed : std::max(skew[axis], needed);
      }
      is_first = false;
    }
    return skew;
  }

  [[nodiscard]] bool only_writes_scratch(const KernelTask& task) const {
    return std::ranges::all_of(task.accesses, [&](const FieldAccess& access) {
      return !access.writes() || tiled_.schedule.is_scratch(access.field);
    });
  }

  /// From the last part to the first. Those that nothing waits for then follow the parts that they wait for.
  void delay_scratch() {
    std::vector<std::optional<Index>> latest(vertices_.size());
    for (std::size_t number = vertices_.size(); number-- > 0;) {
      const Vertex& vertex = vertices_[number];
      if (!only_writes_scratch(*vertex.link.kernel())) latest[number] = vertex.part->skew;
      if (!latest[number]) continue;
      for (const auto& [earlier, lag] : vertex.lags) {
        const Index bound = moved({*latest[number], *latest[number]}, opposite(lag)).lower;
        if (!latest[earlier]) latest[earlier] = bound;
        std::ranges::transform(*latest[earlier], bound, latest[earlier]->begin(), std::ranges::min);
      }
    }
    for (std::size_t number = 0; number < vertices_.size(); ++number)
      vertices_[number].part->skew = latest[number] ? *latest[number] : earliest(vertices_[number]);
  }

  const Plan& plan_;
  TiledTask& tiled_;
  std::vector<Vertex> vertices_;
  std::vector<std::vector<ArrayUse>> earlier_;  // by array
};

/// Cuts the parts of a boundary where they pass into the ghosts of the axis.
void cut_off_edges(const Box& interior, int axis, std::vector<TilePart>& parts) {
  std::vector<TilePart> pieces;
  for (const TilePart& part : parts) {
    const std::array cuts{part.box.lower[axis], interior.lower[axis], interior.upper[axis], part.box.upper[axis]};
    for (std::size_t k = 0; k + 1 < cuts.size(); ++k) {
      const std::int64_t lower = std::max(cuts[k], cuts.front());
      const std::int64_t upper = std::min(cuts[k + 1], cuts.back());
      if (lower < upper) pieces.push_back({with_range(part.box, axis, lower, upper), part.image});
    }
  }
  parts = std::move(pieces);
}

/// Where two faces meet, the later waits for the earlier. If its edges are parts of their own, only they wait. Returns
/// whether any boundary has edges on the tiled axes.
bool cut_off_edges(const Plan& plan, TiledTask& tiled) {
  bool has_edges = false;
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (std::size_t position = 0; position < links.size(); ++position) {
    const KernelTask* task = links[position].kernel();
    if (task == nullptr || !task->halo || tiled.schedule.deferred.contains(position)) continue;
    const FieldPlan& field = plan.fields[task->halo->field];
    for (const int axis : tiled.schedule.axes) {
      if (axis == task->halo->axis || field.ghost[axis] == 0 || field.wraps(axis)) continue;
      for (auto& step : tiled.schedule.parts) cut_off_edges(field.interior, axis, step[position]);
      has_edges = true;
    }
  }
  return has_edges;
}

/// The sum of the skews with which the stages end a time block.
std::int64_t final_skew(const Plan& plan, const TiledTask& tiled) {
  std::int64_t sum = 0;
  for_each_part(plan, tiled, 1, [&](const ChainLink& link, std::size_t, const TilePart& part, const auto&) {
    if (!link.kernel()->halo) sum = std::accumulate(part.skew.begin(), part.skew.end(), sum);
  });
  return sum;
}

}  // namespace

void skew_parts(const Plan& plan, TiledTask& tiled) {
  Skewing(plan, tiled).run();
  TiledTask cut = tiled;
  if (tiled.schedule.is_independent() || !cut_off_edges(plan, cut)) return;
  Skewing(plan, cut).run();
  // Each tile looks at each part, so more of them must gain something.
  if (final_skew(plan, cut) < final_skew(plan, tiled)) tiled = std::move(cut);
}

}  // namespace weft::detail
