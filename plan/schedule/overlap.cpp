#include "weft/plan/schedule/overlap.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "weft/ir/access/boxes.hpp"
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

  /// Whether it also may lie in another tile than that.
  [[nodiscard]] bool waits_across_tiles(const WholeArrayUse& other, std::span<const int> axes) const {
    if (!depends_on(other)) return false;
    const Box both = hull(from_tile, other.from_tile);
    return is_repeated || other.is_repeated ||
           std::ranges::any_of(axes, [&](int axis) { return both.extent(axis) > 1; });
  }
};

struct LinkUses {
  std::size_t link = 0;
  bool may_leave_tiles = false;  ///< it is a boundary of whole arrays
  std::vector<WholeArrayUse> uses{};
};

/// Unset if the tiles above would repeat something other than stores into windows.
std::optional<LinkUses> uses_of(const Plan& plan, const Schedule& schedule, std::size_t link, const KernelTask& task,
                                const std::vector<int>& arrays) {
  const auto is_scratch = [&](const FieldAccess& access) { return schedule.is_scratch(access.field); };
  const auto stores = [&](bool into_scratch) {
    return std::ranges::any_of(task.accesses, [&](const FieldAccess& access) {
      return access.writes() && is_scratch(access) == into_scratch;
    });
  };
  const bool is_plain = !task.function.body().index_list && task.function.body().reductions.empty();
  const bool is_repeated = stores(true);
  if (is_repeated && (!is_plain || stores(false))) return std::nullopt;

  LinkUses result{link, task.halo && is_plain && std::ranges::none_of(task.accesses, is_scratch)};
  for (const TilePart& part : schedule.parts.front()[link]) {
    const Box cells = possible_cells(plan, task, part);
    for (const FieldAccess& access : task.accesses) {
      // Without such offsets, an access is to an array that no other part changes.
      const std::optional<Box> offsets = tile_offsets(access, part.scale);
      if (!offsets || is_scratch(access)) continue;
      Box elements = moved(cells, offsets->lower);
      for (int axis = 0; axis < elements.rank(); ++axis) elements.upper[axis] += offsets->extent(axis) - 1;
      result.uses.push_back(
          {&access, arrays[access.field], moved(*offsets, opposite(part.skew)), elements, is_repeated});
    }
  }
  return result;
}

/// Takes out and returns the boundaries that can pass all links before them in the list.
std::set<std::size_t> take_first_boundaries(std::vector<LinkUses>& links) {
  std::set<std::size_t> taken;
  std::map<int, std::vector<const WholeArrayUse*>> passed;
  for (const LinkUses& link : links) {
    const auto waits = [&](const WholeArrayUse& use) {
      return std::ranges::any_of(passed[use.array], [&](const WholeArrayUse* other) { return use.depends_on(*other); });
    };
    if (link.may_leave_tiles && std::ranges::none_of(link.uses, waits)) {
      taken.insert(link.link);
    } else {
      for (const WholeArrayUse& use : link.uses) passed[use.array].push_back(&use);
    }
  }
  std::erase_if(links, [&](const LinkUses& link) { return taken.contains(link.link); });
  return taken;
}

bool any_waits_across_tiles(const std::vector<LinkUses>& links, std::span<const int> axes) {
  std::map<int, std::vector<const WholeArrayUse*>> seen;
  for (const LinkUses& link : links) {
    for (const WholeArrayUse& use : link.uses) {
      seen[use.array].push_back(&use);
      const auto waits = [&](const WholeArrayUse* other) { return use.waits_across_tiles(*other, axes); };
      if (std::ranges::any_of(seen[use.array], waits)) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<OuterLinks> links_outside_overlap(const Plan& plan, const TiledTask& tiled) {
  const Schedule& schedule = tiled.schedule;
  if (schedule.steps() > 1 || schedule.is_independent() || schedule.scratch.empty()) return std::nullopt;
  std::vector<int> arrays(plan.fields.size());
  std::iota(arrays.begin(), arrays.end(), 0);
  std::vector<LinkUses> inside;
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (std::size_t link = 0; link < links.size(); ++link) {
    if (const auto* rotate = links[link].task->as<RotateTask>()) rotate_entries(*rotate, arrays);
    if (schedule.parts.front()[link].empty()) continue;
    std::optional<LinkUses> uses = uses_of(plan, schedule, link, *links[link].kernel(), arrays);
    if (!uses) return std::nullopt;
    inside.push_back(std::move(*uses));
  }
  OuterLinks outer{.before = take_first_boundaries(inside)};
  std::ranges::reverse(inside);
  outer.after = take_first_boundaries(inside);
  return any_waits_across_tiles(inside, schedule.axes) ? std::nullopt : std::optional(outer);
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
