#include "weft/plan/schedule/rank_limits.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/ranks/clip_tiles.hpp"

namespace weft::detail {
namespace {

std::string obstacle_in_given_arrays(const Plan& plan, const TiledTask& tiled) {
  const Shares shares(plan, plan.grid.sharing()->decomposition);
  if (std::ranges::none_of(plan.fields, [](const FieldPlan& field) { return field.given && field.split; })) return "";
  for (int process = 0; process < shares.processes(); ++process) {
    const std::vector<Box> touched = clip_pass(shares, process, tiled).touched;
    for (int number = 0; number < std::ssize(touched); ++number) {
      const FieldPlan& field = plan.fields[number];
      if (!field.given || touched[number].empty() ||
          grown(shares.part(process, number), field.halo).contains(touched[number]))
        continue;
      return concat("the array of ", quote(field.field.name()),
                    " has too few ghost layers to hold the cells of other ranks for a pass");
    }
  }
  return "";
}

}  // namespace

std::string obstacle_among_ranks(const Plan& plan, const KernelTask& task) {
  if (plan.grid.sharing() == nullptr) return "";
  const Shares shares(plan, plan.grid.sharing()->decomposition);
  const Body& body = task.function.body();
  if (shares.split_axes(task) != 0 && has_users_list(plan, task))
    return task.label + " runs over an index list that ranks share";
  if (!body.stores.empty() && !body.reductions.empty())
    return task.label + " would reduce over the cells of other ranks too";
  if (!task.rings.empty()) return task.label + " stores across a periodic boundary";
  for (const FieldAccess& access : task.accesses) {
    const std::string name = quote(plan.fields[access.field].field.name());
    const Varies axes = shares.split_axes(access.field);
    if (axes != 0 && !access.offset) return concat(task.label, " uses ", name, " at places that are no fixed offsets");
    if (access.writes() && axes != shares.split_axes(task) && task.role != Role::receivers) {
      return concat(task.label, " writes ", name, ", of which several ranks hold the same cells");
    }
  }
  return "";
}

DeepHalos lay_out_shared_pass(const Plan& plan, const std::vector<int>& axes, int steps, TiledTask& tiled) {
  if (plan.grid.sharing() == nullptr) return lay_out_pass(plan, axes, steps, tiled);
  // A periodic boundary between processes cannot run within a tile either.
  std::set<int> open(axes.begin(), axes.end());
  for (int axis = 0; axis < plan.grid.rank(); ++axis) {
    if (plan.grid.sharing()->decomposition.slabs(axis) > 1) open.insert(axis);
  }
  DeepHalos halos = lay_out_pass(plan, {open.begin(), open.end()}, steps, tiled);
  if (halos.obstacle.empty()) halos.obstacle = obstacle_in_given_arrays(plan, tiled);
  return halos;
}

double share_of_grid(const Grid& grid) {
  return grid.sharing() == nullptr ? 1 : 1.0 / grid.sharing()->decomposition.processes();
}

int steps_worth_sharing(const Grid& grid, const TiledTask& tiled) {
  constexpr double most_repeated = 0.05;
  // Each further step of a pass widens its average step by half the reach, on each side that has a neighbour.
  double growth = 0;
  for (int axis = 0; grid.sharing() != nullptr && axis < grid.rank(); ++axis) {
    const int slabs = grid.sharing()->decomposition.slabs(axis);
    double reach = 0;
    for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
      std::int64_t widest = 0;
      for (const FieldAccess& access : task.accesses) {
        if (!task.halo && access.offset && access.offset->size() == grid.rank())
          widest = std::max(widest, std::abs((*access.offset)[axis]));
      }
      reach += static_cast<double>(widest);
    });
    growth +=
        reach / 2 * std::min(slabs - 1, 2) * slabs / static_cast<double>(std::max<std::int64_t>(grid.shape()[axis], 1));
  }
  return 1 + static_cast<int>(most_repeated / std::max(growth, 1e-6));
}

}  // namespace weft::detail
