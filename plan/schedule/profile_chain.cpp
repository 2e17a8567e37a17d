#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/moved_components.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/schedule/lay_out.hpp"
#include "weft/plan/schedule/overlap.hpp"
#include "weft/plan/schedule/tile_shape.hpp"

namespace weft::detail {
namespace {

/// What the kernels do to one component of a field.
struct ComponentTraffic {
  double bytes = 0;
  bool written = false;
};

/// The bytes of the layers that the kernel reads at several offsets along the axis.
double bytes_reread(const Plan& plan, const KernelTask& task, int axis) {
  std::map<std::pair<int, int>, std::pair<std::int64_t, std::int64_t>> ranges;
  for (const FieldAccess& access : task.accesses) {
    if (access.writes() || !access.offset || access.offset->size() != task.box.rank()) continue;
    const std::int64_t offset = (*access.offset)[axis];
    auto& [lowest, highest] = ranges.try_emplace({access.field, access.first_component}, offset, offset).first->second;
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  double bytes = 0;
  for (const auto& [key, range] : ranges)
    bytes += static_cast<double>(range.second - range.first) * size_of(plan.fields[key.first].dtype);
  return bytes * static_cast<double>(task.box.cells());
}

/// The share of its box in which the task runs, as far as its slice's steps tell.
double share_of_box(const KernelTask& task) {
  double share = 1;
  for (const AxisRange& range : task.function.body().ranges) share /= static_cast<double>(range.step);
  return share;
}

/// Of the steps that run it, where both sides of a branch are taken to be as likely.
double share_of(const ChainLink& link) { return std::ldexp(1.0, -static_cast<int>(link.sides.size())); }

void for_each_tiled_kernel(const TiledTask& tiled, const std::function<void(const KernelTask&, double)>& visit) {
  for (std::size_t position = 0; const ChainLink& link : links_of(tiled.body)) {
    if (!tiled.schedule.deferred.contains(position++) && link.kernel() != nullptr)
      visit(*link.kernel(), share_of(link));
  }
}

void add_costs(const Plan& plan, const TiledTask& tiled, double cells, ChainProfile& profile) {
  std::map<std::pair<int, int>, ComponentTraffic> traffic;
  for_each_tiled_kernel(tiled, [&](const KernelTask& task, double share) {
    // Most tiles of a column have no part of a boundary at its ends.
    if (!task.halo || task.halo->axis != profile.axes.back()) ++profile.kernels;
    if (!task.is_bulk()) return;
    ++profile.bulk_kernels;
    profile.operations += share * share_of_box(task) * arithmetic_cost(task) / cells;
    profile.bytes_apart += share * bytes_moved(plan, task) / cells;
    profile.bytes_reread += share * bytes_reread(plan, task, profile.axes.back()) / cells;
    std::set<std::tuple<int, int, bool>> in_windows;
    for (const FieldAccess& access : task.accesses) {
      const double bytes = static_cast<double>(access.cells.cells()) * size_of(plan.fields[access.field].dtype);
      const int end = end_of_moved(plan, task, access);
      for (int component = access.first_component; component < end; ++component) {
        ComponentTraffic& entry = traffic[{access.field, component}];
        entry = {std::max(entry.bytes, bytes / cells), entry.written || access.writes()};
        if (tiled.schedule.is_scratch(access.field) &&
            in_windows.emplace(access.field, component, access.writes()).second)
          profile.bytes_scratch += share * bytes / cells;
      }
    }
  });
  for (const auto& [key, entry] : traffic) {
    if (tiled.schedule.is_scratch(key.first)) continue;
    profile.bytes_held += entry.bytes;
    // Stores in tiles go through the caches, which read each line first. Over several steps, swaps write both arrays.
    const bool is_written = entry.written || (tiled.schedule.steps() > 1 && plan.fields[key.first].rotated);
    profile.bytes_tiled += (is_written ? 2 : 1) * entry.bytes;
  }
}

/// Of the last step. One that only a side of a branch uses counts by half.
std::vector<WindowProfile> window_profiles(const Plan& plan, const TiledTask& tiled, const RollingWindows& all) {
  std::map<int, double> shares;
  for_each_part(plan, tiled, 1, [&](const ChainLink& link, std::size_t, const TilePart& part, const auto&) {
    for (auto entry = all.numbers.lower_bound({&part, 0}); entry != all.numbers.end() && entry->first.first == &part;
         ++entry)
      shares[entry->second] = std::max(shares[entry->second], share_of(link));
  });
  std::vector<WindowProfile> profiles;
  for (const auto& [number, share] : shares) {
    const RollingWindow& window = all.windows[number];
    const FieldPlan& field = plan.fields[window.field];
    profiles.push_back({share * field.components() * size_of(field.dtype), field.components(),
                        Box{window.below, window.above}.shape()});
  }
  return profiles;
}

Index skew_per_step(const std::vector<int>& axes, const TiledTask& tiled) {
  Index skews = Index::filled(tiled.schedule.span.rank(), 0);
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (std::size_t position = 0; position < links.size(); ++position) {
    const std::vector<TilePart>& first = tiled.schedule.parts.front()[position];
    const std::vector<TilePart>& last = tiled.schedule.parts.back()[position];
    if (first.empty() || last.empty() || links[position].kernel()->halo) continue;
    for (const int axis : axes)
      skews[axis] =
          std::max(skews[axis], last.back().skew[axis] - (tiled.schedule.steps() > 1 ? first.back().skew[axis] : 0));
  }
  return skews;
}

/// At an edge in the middle, with each stage weighed by its arithmetic and bytes.
std::vector<double> mean_overlap(const Plan& plan, const TiledTask& tiled, const RollingWindows& windows) {
  const Overlap overlap(plan, tiled, windows);
  std::vector<double> weights;
  for_each_part(plan, tiled, 1, [&](const ChainLink& link, std::size_t, const TilePart& part, const auto&) {
    const KernelTask& task = *link.kernel();
    const double share = static_cast<double>(part.box.cells()) / static_cast<double>(task.box.cells());
    weights.push_back(task.is_bulk() ? share * (arithmetic_cost(task) + bytes_moved(plan, task)) : 0);
  });
  const double whole = std::max(std::reduce(weights.begin(), weights.end()), 1.0);
  const Box& span = tiled.schedule.span;
  std::vector<double> means(span.rank());
  for (const int axis : tiled.schedule.axes) {
    const Overlap::Depths depths = overlap.below(axis, std::midpoint(span.lower[axis], span.upper[axis]));
    means[axis] = std::inner_product(weights.begin(), weights.end(), depths.computed.begin(), 0.0) / whole;
  }
  return means;
}

}  // namespace

ChainProfile profile_chain(const Plan& plan, const std::vector<int>& axes, const TiledTask& tiled) {
  ChainProfile profile{.axes = axes,
                       .order = plan.axis_order_for(tiled.schedule.span.rank()),
                       .skew_per_step = skew_per_step(axes, tiled),
                       .independent = tiled.schedule.is_independent()};
  const RollingWindows windows = rolling_windows(plan, tiled);
  profile.windows = window_profiles(plan, tiled, windows);
  if (std::optional<OuterLinks> outer = links_outside_overlap(plan, tiled)) {
    profile.outer = std::move(*outer);
    profile.overlap = mean_overlap(plan, tiled, windows);
  }
  Box cells = with_range(tiled.schedule.span, 0, 0, 0);
  std::vector<bool> periodic(cells.rank());
  for_each_tiled_kernel(tiled, [&](const KernelTask& task, double /*share*/) {
    if (task.role == Role::stage) cells = hull(cells, task.box);
    if (task.role == Role::exchange) periodic[task.halo->axis] = true;
  });
  profile.extent = (cells.empty() ? tiled.schedule.span : cells).shape();
  add_costs(plan, tiled, static_cast<double>(profile.extent.product()), profile);
  profile.halo = halo_cost(plan, tiled);
  for (int axis = 0; axis < cells.rank(); ++axis)
    profile.extent[axis] = std::max<std::int64_t>(profile.extent[axis] / profile.halo.slabs[axis], 1);
  for (const int axis : axes) {
    if (periodic[axis] && profile.halo.slabs[axis] == 1)
      profile.repeated += static_cast<double>(profile.skew_per_step[axis]) / static_cast<double>(profile.extent[axis]);
  }
  return profile;
}

}  // namespace weft::detail
