#include "weft/plan/ranks/clip_tiles.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/ranks/kernel_split.hpp"
#include "weft/plan/required_regions.hpp"

namespace weft::detail {
namespace {

Box own_cells(const Shares& shares, const Index& position, const KernelTask& task, const Box& box) {
  return cells_at(shares, *task.split, position, box).value_or(Box{box.lower, box.lower});
}

/// The process's own cells of the box, and those in which the store writes what it holds or what its later kernels
/// read.
Box needed_cells(const Shares& shares, const Index& position, const RequiredRegions& required, const KernelTask& task,
                 const FieldAccess& store, const Box& box) {
  Box needed = own_cells(shares, position, task, box);
  if (task.role != Role::receivers && shares.split_axes(store.field) != 0)
    needed = hull(needed, preimage(store.map, box, shares.held(position, store.field, image(store.map, box))));
  return hull(needed, required.cells_to_run(store, box).bounds().value_or(needed));
}

/// Those of all its stores.
Box needed_cells(const Shares& shares, const Index& position, const RequiredRegions& required, const KernelTask& task,
                 const Box& box) {
  if (task.split->axes() == 0) return box;
  Box needed = own_cells(shares, position, task, box);
  for (const FieldAccess& store : task.accesses) {
    if (store.writes()) needed = hull(needed, needed_cells(shares, position, required, task, store, box));
  }
  return needed;
}

/// A kernel's stores may be needed in different cells, as those of a staggered scheme are. It runs on the box around
/// them, and where a store is not needed, its inputs may be stale. Returns those inputs, or nothing if stale values
/// could do harm: in a check, a reduction, an index or the bounds of a loop.
std::vector<StoreInputs> separable_stores(const Plan& plan, const TiledTask& tiled, const KernelTask& task) {
  const Body& body = task.function.body();
  const auto is_loose = [](const FieldAccess& access) { return !access.offset; };
  if (tiled.schedule.memory != TileMemory::cache || body.stores.size() < 2 || task.split->axes() == 0 ||
      !body.checks.empty() || !body.watched_stores.empty() || !body.reductions.empty() || body.ordered_axes != 0 ||
      std::ranges::count(body.nodes, Op::reduce, &Node::op) > 0 || std::ranges::any_of(task.accesses, is_loose))
    return {};
  std::vector<StoreInputs> stores = reads_by_store(plan, task);
  return std::ranges::count(stores, nullptr, &StoreInputs::store) > 0 ? std::vector<StoreInputs>() : stores;
}

/// For each read of such stores, the cells of the box in which its value matters.
std::map<const FieldAccess*, Box> cells_by_read(const Shares& shares, const Index& position,
                                                const RequiredRegions& required, const KernelTask& task,
                                                std::span<const StoreInputs> stores, const Box& box) {
  std::map<const FieldAccess*, Box> cells;
  for (const auto& [store, reads] : stores) {
    const Box needed = needed_cells(shares, position, required, task, *store, box);
    for (const FieldAccess* read : reads) {
      Box& known = cells.try_emplace(read, needed).first->second;
      known = hull(known, needed);
    }
  }
  return cells;
}

/// A reduction counts the process's own cells alone, so the others are parts by themselves.
std::vector<TilePart> needed_parts(const Shares& shares, const Index& position, const RequiredRegions& required,
                                   const KernelTask& task, std::span<const TilePart> whole) {
  std::vector<TilePart> parts;
  for (TilePart part : whole) {
    const Box needed = needed_cells(shares, position, required, task, part.box);
    const Box first = task.function.body().reductions.empty() ? needed : own_cells(shares, position, task, part.box);
    part.box = first;
    if (!first.empty()) parts.push_back(part);
    if (first == needed || needed.empty()) continue;
    for (const Box& rim : without({needed}, first)) parts.emplace_back(part).box = rim;
  }
  return parts;
}

/// How the slab's cells lie to its elements. Where a kernel goes between grids, that follows the parity of the cuts.
std::vector<std::int64_t> phases_of(const Shares& shares, const TiledTask& tiled, int axis, int slab) {
  Index position = Index::filled(shares.decomposition().rank(), all_slabs);
  position[axis] = slab;
  std::vector<std::int64_t> phases;
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    if (!task.split->leads[axis] || task.role == Role::receivers) return;
    const Box cells = own_cells(shares, position, task, task.box);
    phases.push_back(cells.empty());
    for (const FieldAccess& access : task.accesses) {
      if (cells.empty() || (shares.split_axes(access.field) & with_axis(axis)) == 0) continue;
      const FieldPlan& field = shares.plan().fields[access.field];
      const int k = *dimension_along(field.field, axis);
      const Box part = shares.held(position, access.field, field.interior);
      const Box elements = image(access.map, cells);
      const std::int64_t divisor = access.map[k].divisor;
      phases.insert(phases.end(), {part.lower[k] - elements.lower[k], part.upper[k] - elements.upper[k],
                                   cells.lower[axis] % divisor, cells.upper[axis] % divisor});
    }
  });
  return phases;
}

/// The slabs that are near an end of some kernel's cells.
std::set<int> slabs_near_ends(const Shares& shares, const TiledTask& tiled, int axis) {
  const std::vector<ChainLink> links = links_of(tiled.body);
  std::int64_t reach = 0;
  std::set<std::pair<const KernelTask*, std::int64_t>> ends;
  for (const auto& step : tiled.schedule.parts) {
    for (std::size_t link = 0; link < step.size(); ++link) {
      const KernelTask* task = links[link].kernel();
      if (step[link].empty() || !task->split->leads[axis]) continue;
      std::int64_t widest = 0;
      for (const FieldAccess& access : task->accesses) {
        for (const AxisAccess& along : access.map) {
          if (along.scale != 0 && along.axis == axis) widest = std::max({widest, -along.lowest, along.highest});
        }
      }
      reach += 2 * (widest + 1) * step[link].front().scale[axis] - 2;
      for (const TilePart& part : step[link]) ends.insert({{task, part.box.lower[axis]}, {task, part.box.upper[axis]}});
    }
  }
  std::set<int> slabs;
  for (const auto& [task, end] : ends) {
    const Box around = with_range(task->box, axis, end - reach - 1, end + reach + 1);
    const auto [first, last, stride] = running_slabs(shares, *task->split, axis, around);
    for (int slab = first; slab <= last; slab += stride) slabs.insert(slab);
  }
  return slabs;
}

/// Those, and one of each phase between two of them. All others need what one of these does.
std::set<int> telling_slabs(const Shares& shares, const TiledTask& tiled, int axis) {
  std::set<int> slabs = slabs_near_ends(shares, tiled, axis);
  std::set<std::vector<std::int64_t>> seen;
  for (int slab = 0; !slabs.empty() && slab < shares.decomposition().slabs(axis); ++slab) {
    if (slabs.contains(slab)) {
      seen.clear();
    } else if (seen.insert(phases_of(shares, tiled, axis, slab)).second) {
      slabs.insert(slab);
    }
  }
  return slabs;
}

/// Whether the elements of an access pass from rank to rank at the pace of the kernel's cells, on the same axes.
bool is_cut_alike(const Shares& shares, const KernelSplit& split, const FieldAccess& access) {
  const FieldPlan& field = shares.plan().fields[access.field];
  for (int axis = 0; axis < limits::axes; ++axis) {
    if ((shares.split_axes(access.field) & with_axis(axis)) == 0) continue;
    if (!split.leads[axis]) return false;
    const auto& [theirs, lead] = *split.leads[axis];
    const Cuts& own = *field.cuts[axis];
    const AxisAccess& along = access.map[*dimension_along(field.field, axis)];
    if (lead.axis != axis || along.axis != axis || along.scale <= 0 || own.stride != theirs.stride ||
        WideInt{own.scale} * along.scale * theirs.divisor * lead.divisor !=
            WideInt{theirs.scale} * lead.scale * own.divisor * along.divisor)
      return false;
  }
  return true;
}

/// Offsets may reach into a deep halo that the plan has yet to make room for.
Box touched_by(const Plan& plan, const FieldAccess& access, const Box& cells) {
  return access.offset ? image(access.map, cells) : elements_of(plan, access, cells);
}

}  // namespace

std::optional<std::string> reason_among_ranks(const Plan& plan, const KernelTask& kernel) {
  const Shares shares(plan);
  const KernelTask task = with_split(shares, kernel);
  const Body& body = task.function.body();
  if (task.split->axes() != 0 && has_users_list(plan, task)) return " runs over an index list that ranks share";
  if (!body.stores.empty() && !body.reductions.empty() && (body.index_list || task.role == Role::receivers))
    return " would reduce over the cells of other ranks too";
  if (!task.rings.empty()) return " stores across a periodic boundary";
  if (task.split->axes_across(body.ordered_axes) != 0) return " sweeps along an axis that ranks share";
  if (task.box.empty()) return std::nullopt;
  for (const FieldAccess& access : joined_accesses(task, [](const FieldAccess&) { return true; })) {
    const std::string name = quote(plan.fields[access.field].field.name());
    const Varies axes = shares.split_axes(access.field);
    const auto is_of_field = [&](const FieldAccess& other) { return other.field == access.field; };
    const bool writes = std::ranges::any_of(
        task.accesses, [&](const FieldAccess& other) { return is_of_field(other) && other.writes(); });
    const bool is_trace = writes && task.role == Role::receivers;
    const Overhang overhang = task.joins_ends() ? Overhang() : overhang_of(shares, task, is_of_field);
    if (axes != 0 && !access.offset && (is_trace ? overhang.crosses : body.index_list.has_value()))
      return concat(" uses ", name, " at places that are no fixed offsets");
    if (overhang.is_far || (is_trace && overhang.crosses) || !is_cut_alike(shares, *task.split, access))
      return concat(" uses elements of ", name, " that lie far from the rank's cells");
    if (writes && !is_trace && axes != task.split->axes())
      return concat(" writes ", name, ", of which several ranks hold the same cells");
  }
  return std::nullopt;
}

TiledTask with_splits(const Shares& shares, TiledTask tiled) {
  for_each_task<KernelTask>(tiled.body, [&](KernelTask& task) { task = with_split(shares, task); });
  return tiled;
}

// Along one axis, no process needs more than one that has all the slabs of the other axes.
std::vector<Index> halos_for_tiles(const Shares& shares, const TiledTask& tiled) {
  const Plan& plan = shares.plan();
  std::vector<Index> halos;
  halos.reserve(plan.fields.size());
  for (const FieldPlan& field : plan.fields) halos.push_back(Index::filled(field.rank(), 0));
  for (int axis = 0; axis < plan.grid.rank(); ++axis) {
    Index position = Index::filled(plan.grid.rank(), all_slabs);
    for (const int slab : telling_slabs(shares, tiled, axis)) {
      position[axis] = slab;
      const std::vector<Box> touched = clip_tiles(shares, position, tiled).touched;
      for (int field = 0; field < std::ssize(touched); ++field) {
        const Box part = shares.held(position, field, plan.fields[field].interior);
        for (int k = 0; k < part.rank() && !touched[field].empty(); ++k) {
          halos[field][k] = std::max(
              {halos[field][k], part.lower[k] - touched[field].lower[k], touched[field].upper[k] - part.upper[k]});
        }
      }
    }
  }
  return halos;
}

ClippedTiles clip_tiles(const Shares& shares, const Index& position, const TiledTask& tiled) {
  const Plan& plan = shares.plan();
  ClippedTiles clipped{.parts = tiled.schedule.parts};
  for (const FieldPlan& field : plan.fields) clipped.touched.push_back({field.interior.lower, field.interior.lower});
  RequiredRegions required(
      plan, [&](int field, const Box& elements) { return without(elements, shares.held(position, field, elements)); });
  RequiredRegions at_starts = required;
  const std::vector<ChainLink> links = links_of(tiled.body);
  std::vector<std::vector<StoreInputs>> stores(links.size());
  for (std::size_t link = 0; link < links.size(); ++link) {
    if (const KernelTask* task = links[link].kernel()) stores[link] = separable_stores(plan, tiled, *task);
  }
  for (auto& step : std::views::reverse(clipped.parts)) {
    for (std::size_t link = step.size(); link-- > 0;) {
      if (const auto* rotate = links[link].task->as<RotateTask>()) required.step_back(*rotate);
      const KernelTask* task = links[link].kernel();
      if (task == nullptr) continue;
      // What a branch may skip is still required before it.
      const std::optional<RequiredRegions> if_skipped =
          links[link].sides.empty() ? std::nullopt : std::optional(required);
      step[link] = needed_parts(shares, position, required, *task, step[link]);
      std::vector<std::pair<const FieldAccess*, Box>> reads;
      for (const TilePart& part : step[link]) {
        const auto fewer = cells_by_read(shares, position, required, *task, stores[link], part.box);
        for (const FieldAccess& access : task->accesses) {
          if (shares.split_axes(access.field) == 0) continue;
          clipped.touched[access.field] = hull(clipped.touched[access.field], touched_by(plan, access, part.box));
          const Box& cells = fewer.contains(&access) ? fewer.at(&access) : part.box;
          if (!access.writes() && !cells.empty()) reads.emplace_back(&access, touched_by(plan, access, cells));
        }
      }
      for (const TilePart& part : step[link]) required.satisfy(*task, part.box);
      for (const auto& [read, elements] : reads) required.require(*read, elements);
      if (if_skipped) required.require(*if_skipped);
    }
    at_starts.require(required);
  }
  at_starts.for_each([&](const Patch& patch) {
    if (!tiled.schedule.is_scratch(patch.field)) clipped.fetched.push_back(patch);
  });
  return clipped;
}

}  // namespace weft::detail
