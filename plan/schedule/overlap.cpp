#include "weft/plan/schedule/overlap.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {
namespace {

/// One access of a part to a whole array.
struct WholeArrayUse {
  const FieldAccess* access;
  int array;
  Box from_tile;  ///< from a cell, in the coordinates of tiles, to its elements
  Box elements;
  bool is_repeated;  ///< by the tiles above

  [[nodiscard]] bool depends_on(const WholeArrayUse& other) const {
    return (access->writes() || other.access->writes()) && access->shares_component(*other.access) &&
           intersects(elements, other.elements);
  }
};

class OverlapCheck {
 public:
  OverlapCheck(const Plan& plan, const Schedule& schedule) : plan_(plan), schedule_(schedule) {}

  /// Returns whether the link can run before the tiles or within them.
  bool add(std::size_t link, const KernelTask& task, const std::vector<int>& arrays) {
    const Body& body = task.function.body();
    const auto is_scratch = [&](const FieldAccess& access) { return this->is_scratch(access); };
    const bool is_plain = !body.index_list && body.reductions.empty();
    const bool is_repeated = std::ranges::any_of(
        task.accesses, [&](const FieldAccess& access) { return access.writes() && is_scratch(access); });
    const std::vector<WholeArrayUse> uses = uses_of(link, task, arrays, is_repeated);
    const auto waits = [&](const WholeArrayUse& use) {
      return std::ranges::any_of(earlier_[use.array],
                                 [&](const WholeArrayUse& other) { return use.depends_on(other); });
    };
    if (task.halo && is_plain && std::ranges::none_of(task.accesses, is_scratch) && std::ranges::none_of(uses, waits)) {
      ahead_.insert(link);
      return true;
    }
    const auto stores_whole = [&](const FieldAccess& access) { return access.writes() && !is_scratch(access); };
    if (is_repeated && (!is_plain || std::ranges::any_of(task.accesses, stores_whole))) return false;
    return std::ranges::none_of(uses, [&](const WholeArrayUse& use) {
      earlier_[use.array].push_back(use);
      return std::ranges::any_of(earlier_[use.array],
                                 [&](const auto& other) { return waits_across_tiles(use, other); });
    });
  }

  [[nodiscard]] const std::set<std::size_t>& ahead() const { return ahead_; }

 private:
  [[nodiscard]] bool is_scratch(const FieldAccess& access) const {
    return std::ranges::count(schedule_.scratch, access.field) > 0;
  }

  [[nodiscard]] std::vector<WholeArrayUse> uses_of(std::size_t link, const KernelTask& task,
                                                   const std::vector<int>& arrays, bool is_repeated) const {
    std::vector<WholeArrayUse> uses;
    for (const TilePart& part : schedule_.parts.front()[link]) {
      const Index anywhere = Index::filled(part.box.rank(), limits::coordinate);
      const Box cells = has_users_list(plan_, task) ? grown(part.box, anywhere) : part.scaled_box();
      for (const FieldAccess& access : task.accesses) {
        // Without such offsets, an access is to an array that no other part changes.
        const std::optional<Box> offsets = tile_offsets(access, part.scale);
        if (!offsets || is_scratch(access)) continue;
        Box elements = moved(cells, offsets->lower);
        for (int axis = 0; axis < elements.rank(); ++axis) elements.upper[axis] += offsets->extent(axis) - 1;
        uses.push_back({&access, arrays[access.field], moved(*offsets, opposite(part.skew)), elements, is_repeated});
      }
    }
    return uses;
  }

  [[nodiscard]] bool waits_across_tiles(const WholeArrayUse& use, const WholeArrayUse& other) const {
    if (!use.depends_on(other)) return false;
    const Box both = hull(use.from_tile, other.from_tile);
    return use.is_repeated || other.is_repeated ||
           std::ranges::any_of(schedule_.axes, [&](int axis) { return both.extent(axis) > 1; });
  }

  const Plan& plan_;
  const Schedule& schedule_;
  std::map<int, std::vector<WholeArrayUse>> earlier_;  // within the tiles, by array
  std::set<std::size_t> ahead_;
};

}  // namespace

std::optional<std::set<std::size_t>> links_before_overlap(const Plan& plan, const TiledTask& tiled) {
  const Schedule& schedule = tiled.schedule;
  if (schedule.steps() > 1 || schedule.is_independent() || schedule.scratch.empty()) return std::nullopt;
  std::vector<int> arrays(plan.fields.size());
  std::iota(arrays.begin(), arrays.end(), 0);
  OverlapCheck check(plan, schedule);
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (std::size_t link = 0; link < links.size(); ++link) {
    if (const auto* rotate = links[link].task->as<RotateTask>()) rotate_entries(*rotate, arrays);
    if (!schedule.parts.front()[link].empty() && !check.add(link, *links[link].kernel(), arrays)) return std::nullopt;
  }
  return check.ahead();
}

Overlap::Overlap(const Plan& plan, const TiledTask& tiled, const RollingWindows& windows)
    : windows_(windows.windows.size()) {
  for_each_part(plan, tiled, 1, [&](const ChainLink& link, std::size_t, const TilePart& part, const auto&) {
    Part& own = parts_.emplace_back(Part{moved(part.scaled_box(), part.skew)});
    for (const FieldAccess& access : link.kernel()->accesses) {
      const auto window = windows.numbers.find({&part, access.field});
      const std::optional<Box> offsets = tile_offsets(access, part.scale);
      if (window != windows.numbers.end() && offsets)
        own.uses.push_back({window->second, access.writes(), moved(*offsets, opposite(part.skew)).lower});
    }
  });
}

Overlap::Depths Overlap::below(int axis, std::int64_t edge) const {
  Depths depths{std::vector<std::int64_t>(parts_.size()), std::vector<std::int64_t>(windows_, -limits::coordinate)};
  std::vector<std::int64_t> read = depths.touched;  // by the later parts
  for (std::size_t number = parts_.size(); number-- > 0;) {
    const Part& part = parts_[number];
    std::int64_t depth = 0;
    for (const WindowUse& use : part.uses) {
      if (use.writes) depth = std::max(depth, read[use.window] + use.lowest[axis]);
    }
    depth = std::min(depth, edge - part.cells.lower[axis]);
    if (edge - depth >= part.cells.upper[axis]) continue;
    depths.computed[number] = std::max<std::int64_t>(depth, 0);
    for (const WindowUse& use : part.uses) {
      depths.touched[use.window] = std::max(depths.touched[use.window], depth - use.lowest[axis]);
      if (!use.writes) read[use.window] = std::max(read[use.window], depth - use.lowest[axis]);
    }
  }
  return depths;
}

}  // namespace weft::detail
