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
#include "weft/plan/accesses.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {
namespace {

/// The reads, or the writes, of one array by one part at one group of offsets.
struct ArrayUse {
  bool writes = false;
  Box offsets{};
  Box cells{};  ///< of the part
  Index skew{};
};

/// A field, whether it is written, and the axes on which the offsets are not 0.
using OffsetGroup = std::tuple<int, bool, Varies>;

/// The arms of a star stay apart, since their hull would reach the edges of the ghosts.
std::map<OffsetGroup, Box> grouped_offsets(const KernelTask& task) {
  const int rank = task.box.rank();
  std::map<OffsetGroup, Box> result;
  for (const FieldAccess& access : task.accesses) {
    if (!access.offset || access.offset->size() != rank) continue;  // nothing in the chain changes it
    Varies axes = 0;
    for (int axis = 0; axis < rank; ++axis) {
      if ((*access.offset)[axis] != 0) axes |= with_axis(axis);
    }
    const Box one = moved({Index::filled(rank, 0), Index::filled(rank, 1)}, *access.offset);
    Box& all = result.try_emplace({access.field, access.writes(), axes}, one).first->second;
    all = hull(all, one);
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
  Skewing(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled)
      : plan_(plan), axes_(axes), tiled_(tiled), earlier_(plan.fields.size()) {}

  void run() {
    tiled_.schedule.order = TileOrder::independent;
    std::optional<Box> span;
    for_each_part(plan_, tiled_, tiled_.schedule.steps(),
                  [&](const KernelTask& task, TilePart& part, const auto& arrays) {
                    skew(task, part, arrays);
                    span = span ? hull(*span, moved(part.box, part.skew)) : moved(part.box, part.skew);
                  });
    tiled_.schedule.span = span.value_or(Box{});
  }

 private:
  void skew(const KernelTask& task, TilePart& part, const std::vector<int>& arrays) {
    const int rank = part.box.rank();
    const Box cells = has_users_list(plan_, task) ? grown(part.box, Index::filled(rank, limits::coordinate)) : part.box;
    const auto offsets = grouped_offsets(task);
    std::optional<Index> least;
    for (const auto& [key, range] : offsets) {
      const ArrayUse use{std::get<1>(key), range, cells};
      for (const ArrayUse& before : earlier_[arrays[std::get<0>(key)]]) {
        if ((use.writes || before.writes) && may_meet(use, before)) follow(before, use, least);
      }
    }
    part.skew = least.value_or(Index::filled(rank, 0));
    for (const auto& [key, range] : offsets)
      earlier_[arrays[std::get<0>(key)]].push_back({std::get<1>(key), range, cells, part.skew});
  }

  void follow(const ArrayUse& before, const ArrayUse& use, std::optional<Index>& least) {
    Index needed = Index::filled(use.cells.rank(), 0);
    for (const int axis : axes_) {
      const std::int64_t ahead = use.offsets.upper[axis] - 1 - before.offsets.lower[axis];
      const std::int64_t behind = use.offsets.lower[axis] - (before.offsets.upper[axis] - 1);
      if (ahead != 0 || behind != 0) tiled_.schedule.order = TileOrder::skewed;
      needed[axis] = before.skew[axis] + std::min(ahead, before.cells.upper[axis] - 1 - use.cells.lower[axis]);
      if (least) needed[axis] = std::max(needed[axis], (*least)[axis]);
    }
    least = needed;
  }

  const Plan& plan_;
  const std::vector<int>& axes_;
  TiledTask& tiled_;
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
/// whether any boundary has edges on the axes.
bool cut_off_edges(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled) {
  bool has_edges = false;
  for (std::size_t position = 0; position < tiled.body.size(); ++position) {
    const auto* task = tiled.body[position].as<KernelTask>();
    if (task == nullptr || !task->halo) continue;
    const FieldPlan& field = plan.fields[task->halo->field];
    for (const int axis : axes) {
      if (axis == task->halo->axis || field.ghost[axis] == 0 || field.wraps(axis)) continue;
      for (auto& step : tiled.schedule.parts) cut_off_edges(field.interior, axis, step[position]);
      has_edges = true;
    }
  }
  return has_edges;
}

/// The sum of the skews with which the stages end a time block.
std::int64_t final_skew(const TiledTask& tiled) {
  std::int64_t sum = 0;
  for (std::size_t position = 0; position < tiled.body.size(); ++position) {
    for (const TilePart& part : tiled.schedule.parts.back()[position]) {
      if (!tiled.body[position].as<KernelTask>()->halo) sum = std::accumulate(part.skew.begin(), part.skew.end(), sum);
    }
  }
  return sum;
}

}  // namespace

void skew_parts(const Plan& plan, const std::vector<int>& axes, TiledTask& tiled) {
  Skewing(plan, axes, tiled).run();
  TiledTask cut = tiled;
  if (tiled.schedule.is_independent() || !cut_off_edges(plan, axes, cut)) return;
  Skewing(plan, axes, cut).run();
  // Each tile looks at each part, so more of them must gain something.
  if (final_skew(cut) < final_skew(tiled)) tiled = std::move(cut);
}

}  // namespace weft::detail
