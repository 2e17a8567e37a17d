#include <algorithm>
#include <map>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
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

bool depends_on_order(const Reduction& reduction) {
  return is_float(reduction.result_type) &&
         (reduction.combine == Combine::sum || reduction.combine == Combine::product);
}

void add_costs(const Plan& plan, const TiledTask& tiled, double cells, ChainProfile& profile) {
  std::map<std::pair<int, int>, ComponentTraffic> traffic;
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    ++profile.kernels;
    profile.sums = profile.sums || std::ranges::any_of(task.function.body().reductions, depends_on_order);
    if (!task.is_bulk()) return;
    profile.operations += share_of_box(task) * arithmetic_cost(task) / cells;
    profile.bytes_apart += bytes_moved(plan, task) / cells;
    profile.bytes_reread += bytes_reread(plan, task, profile.axes.back()) / cells;
    for (const FieldAccess& access : task.accesses) {
      const double bytes = static_cast<double>(access.cells.cells()) * size_of(plan.fields[access.field].dtype);
      for (int component = access.first_component; component < access.end_component; ++component) {
        ComponentTraffic& entry = traffic[{access.field, component}];
        entry = {std::max(entry.bytes, bytes / cells), entry.written || access.writes()};
      }
    }
  });
  for (const auto& [key, entry] : traffic) {
    profile.bytes_held += entry.bytes;
    // Stores in tiles go through the caches, which read each line first. Over several steps, swaps write both arrays.
    const bool is_written = entry.written || (tiled.schedule.steps() > 1 && plan.fields[key.first].rotated);
    if (std::ranges::count(tiled.schedule.scratch, key.first) == 0)
      profile.bytes_tiled += (is_written ? 2 : 1) * entry.bytes;
  }
}

Index skew_per_step(const std::vector<int>& axes, const TiledTask& tiled) {
  Index skews = Index::filled(tiled.schedule.span.rank(), 0);
  for (std::size_t position = 0; position < tiled.body.size(); ++position) {
    const std::vector<TilePart>& first = tiled.schedule.parts.front()[position];
    const std::vector<TilePart>& last = tiled.schedule.parts.back()[position];
    if (first.empty() || last.empty() || tiled.body[position].as<KernelTask>()->halo) continue;
    for (const int axis : axes)
      skews[axis] =
          std::max(skews[axis], last.back().skew[axis] - (tiled.schedule.steps() > 1 ? first.back().skew[axis] : 0));
  }
  return skews;
}

}  // namespace

ChainProfile profile_chain(const Plan& plan, const std::vector<int>& axes, const TiledTask& tiled) {
  ChainProfile profile{
      .axes = axes, .skew_per_step = skew_per_step(axes, tiled), .independent = tiled.schedule.is_independent()};
  Box cells = with_range(tiled.schedule.span, 0, 0, 0);
  std::vector<bool> periodic(cells.rank());
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    if (task.role == Role::stage) cells = hull(cells, task.box);
    if (task.role == Role::exchange) periodic[task.halo->axis] = true;
  });
  profile.extent = (cells.empty() ? tiled.schedule.span : cells).shape();
  add_costs(plan, tiled, static_cast<double>(profile.extent.product()), profile);
  for (int axis = 0; plan.grid.sharing() != nullptr && axis < std::min(cells.rank(), plan.grid.rank()); ++axis)
    profile.extent[axis] =
        std::max<std::int64_t>(profile.extent[axis] / plan.grid.sharing()->decomposition.slabs(axis), 1);
  for (const int axis : axes) {
    if (periodic[axis])
      profile.repeated += static_cast<double>(profile.skew_per_step[axis]) / static_cast<double>(profile.extent[axis]);
  }
  return profile;
}

}  // namespace weft::detail
