#include <algorithm>
#include <map>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/boxes.hpp"
#include "weft/plan/contacts.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/tiles/tile_shape.hpp"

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
  for (const Contact& contact : task.contacts) {
    if (contact.writes() || !contact.offset || contact.offset->size() != task.box.rank()) continue;
    const std::int64_t offset = (*contact.offset)[axis];
    auto& [lowest, highest] =
        ranges.try_emplace({contact.field, contact.first_component}, offset, offset).first->second;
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
    if (!task.is_sweep()) return;
    profile.operations += share_of_box(task) * arithmetic_cost(task) / cells;
    profile.bytes_apart += bytes_moved(plan, task) / cells;
    profile.bytes_reread += bytes_reread(plan, task, profile.axes.back()) / cells;
    for (const Contact& contact : task.contacts) {
      const double bytes = static_cast<double>(contact.cells.cells()) * size_of(plan.fields[contact.field].dtype);
      for (int component = contact.first_component; component < contact.end_component; ++component) {
        ComponentTraffic& entry = traffic[{contact.field, component}];
        entry = {std::max(entry.bytes, bytes / cells), entry.written || contact.writes()};
      }
    }
  });
  for (const auto& [key, entry] : traffic) {
    profile.bytes_held += entry.bytes;
    // Stores in tiles go through the caches, which read each line first. Over several steps, swaps write both arrays.
    const bool is_written = entry.written || (tiled.steps() > 1 && plan.fields[key.first].rotated);
    if (std::ranges::count(tiled.scratch, key.first) == 0) profile.bytes_tiled += (is_written ? 2 : 1) * entry.bytes;
  }
}

Index lean_per_step(const std::vector<int>& axes, const TiledTask& tiled) {
  Index leans = Index::filled(tiled.span.rank(), 0);
  for (std::size_t position = 0; position < tiled.body.size(); ++position) {
    const std::vector<TilePart>& first = tiled.parts.front()[position];
    const std::vector<TilePart>& last = tiled.parts.back()[position];
    if (first.empty() || last.empty() || tiled.body[position].as<KernelTask>()->halo) continue;
    for (const int axis : axes)
      leans[axis] = std::max(leans[axis], last.back().skew[axis] - (tiled.steps() > 1 ? first.back().skew[axis] : 0));
  }
  return leans;
}

}  // namespace

ChainProfile profile_chain(const Plan& plan, const std::vector<int>& axes, const TiledTask& tiled) {
  ChainProfile profile{.axes = axes, .skew_per_step = lean_per_step(axes, tiled), .independent = tiled.independent};
  Box cells = with_range(tiled.span, 0, 0, 0);
  std::vector<bool> periodic(cells.rank());
  for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
    if (task.role == Role::stage) cells = hull(cells, task.box);
    if (task.role == Role::exchange) periodic[task.halo->axis] = true;
  });
  profile.extent = (cells.empty() ? tiled.span : cells).shape();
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
