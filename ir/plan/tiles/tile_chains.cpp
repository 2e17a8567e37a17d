#include "weft/ir/plan/tiles/tile_chains.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/ir/plan/boxes.hpp"
#include "weft/ir/plan/ranks/shared_pass.hpp"
#include "weft/ir/plan/tiles/chain.hpp"
#include "weft/ir/plan/tiles/deep_halos.hpp"
#include "weft/ir/plan/tiles/skew_parts.hpp"
#include "weft/ir/plan/tiles/tile_shape.hpp"

namespace weft::detail {
namespace {

/// How many tasks use each field.
std::map<int, int> count_users(const Block& block) {
  std::map<int, int> users;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    std::set<int> fields;
    for (const Contact& contact : task.contacts) fields.insert(contact.field);
    for (const int field : fields) ++users[field];
  });
  for_each_task<CallTask>(block, [&](const CallTask& call) {
    for (const int field : call.reads) ++users[field];
    for (const int field : call.writes) ++users[field];
  });
  return users;
}

double bytes_of(const FieldPlan& field) {
  return static_cast<double>(field.interior.cells()) * field.components() * size_of(field.dtype);
}

std::string in_mebibytes(double bytes) { return concat(std::round(bytes / (1 << 20) * 10) / 10, " MiB"); }

class ChainTiling {
 public:
  ChainTiling(Plan& plan, const PlanRequest& request)
      : plan_(plan), options_(request.options), machine_(request.machine), users_(count_users(plan.step)) {}

  /// `passes` is how often the block is known to run in a row.
  void tile(Block& block, std::int64_t passes, const std::string& name) {
    std::optional<TiledTask> in_time;
    if (passes > 1 && options_.tile_steps != 1) in_time = across_steps(block, passes, name);
    if (!in_time || in_time->scratch.empty()) across_stages(block);
    if (!in_time) return;
    if (in_time->scratch.empty()) in_time->alone = std::move(block);
    block = {Task{std::move(*in_time)}};
  }

 private:
  [[nodiscard]] bool is_forced() const { return options_.tile_steps || !options_.tile_shape.empty(); }

  std::optional<TiledTask> across_steps(const Block& block, std::int64_t passes, const std::string& name) {
    Chain chain(plan_);
    std::string obstacle;
    for (const Task& task : block) {
      if (obstacle.empty()) obstacle = chain.add(task);
    }
    if (obstacle.empty()) obstacle = chain.obstacle_to_repeating();
    TiledTask tiled{.body = chain.tasks()};
    if (obstacle.empty())
      obstacle = lay_out(chain, static_cast<int>(std::min<std::int64_t>(passes, most_tile_steps)), tiled);
    if (!obstacle.empty()) {
      plan_.reasons.push_back(concat(name, " is not tiled in time: ", obstacle));
      return std::nullopt;
    }
    plan_.reasons.push_back(concat(name, " is tiled in time: its ", in_mebibytes(working_set(tiled.body)),
                                   " pass through memory once in ", tiled.steps(), " steps"));
    return tiled;
  }

  void across_stages(Block& block) {
    Block result;
    std::optional<Chain> chain(plan_);
    const auto close = [&] {
      append_chain(*chain, result);
      chain.emplace(plan_);
    };
    for (Task& task : block) {
      const auto* kernel = task.as<KernelTask>();
      // For one step, a halo that is deep enough to do without these costs more than it saves.
      const bool stays_out = kernel != nullptr && (kernel->role == Role::exchange || kernel->role == Role::hand_back);
      if (!stays_out && chain->add(task).empty()) continue;
      close();
      if (!stays_out && chain->add(task).empty()) continue;
      const auto* loop = task.as<LoopTask>();
      const std::int64_t passes = loop != nullptr && !loop->until ? loop->count : 1;
      for_each_block(task, [&](Block& inner) { tile(inner, passes, concat("the loop of ", passes, " passes")); });
      result.push_back(std::move(task));
    }
    close();
    block = std::move(result);
  }

  void append_chain(const Chain& chain, Block& block) {
    const auto kernels =
        std::ranges::count_if(chain.tasks(), [](const Task& task) { return task.as<KernelTask>() != nullptr; });
    TiledTask tiled{.body = chain.tasks()};
    if (kernels > 1 && lay_out(chain, 1, tiled).empty()) {
      double apart = 0;
      for_each_task<KernelTask>(tiled.body,
                                [&](const KernelTask& task) { apart += task.dense ? bytes_moved(plan_, task) : 0; });
      const double together = tiled_traffic(tiled);
      if (is_forced() || together < 0.85 * apart) {
        plan_.reasons.push_back(concat(kernels, " kernels run tile by tile: they move ", in_mebibytes(together),
                                       " in place of ", in_mebibytes(apart)));
        block.push_back({std::move(tiled)});
        return;
      }
    }
    block.insert(block.end(), chain.tasks().begin(), chain.tasks().end());
  }

  [[nodiscard]] double working_set(const Block& block) const {
    double bytes = 0;
    for (const auto& [field, users] : count_users(block)) bytes += bytes_of(plan_.fields[field]);
    return bytes;
  }

  /// Stores in tiles go through the caches, which read each line first.
  [[nodiscard]] double tiled_traffic(const TiledTask& tiled) const {
    std::map<int, int> trips;
    for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
      for (const Contact& contact : task.contacts) {
        if (task.role == Role::stage && task.dense)
          trips[contact.field] = std::max(trips[contact.field], contact.writes() ? 2 : 1);
      }
    });
    for (const int field : tiled.scratch) trips.erase(field);
    double bytes = 0;
    for (const auto& [field, count] : trips) bytes += count * bytes_of(plan_.fields[field]);
    return bytes;
  }

  /// The user's, or else the two slowest that no sweep runs along.
  [[nodiscard]] std::vector<int> axes_for(const Chain& chain) const {
    const bool is_given = options_.tile_shape.size() == chain.rank();
    std::vector<int> axes;
    for (int axis = 0; axis < chain.rank(); ++axis) {
      if (!chain.is_swept(axis) && (!is_given || options_.tile_shape[axis] > 0)) axes.push_back(axis);
    }
    if (!is_given && axes.size() > 2) axes.erase(axes.begin(), axes.end() - 2);
    return axes;
  }

  /// The temporaries that no task outside the chain uses.
  [[nodiscard]] std::vector<int> own_temporaries(const Block& block) const {
    std::vector<int> result;
    for (const auto& [number, users] : count_users(block)) {
      const FieldPlan& field = plan_.fields[number];
      if (field.is_elastic() && users == users_.at(number)) result.push_back(number);
    }
    return result;
  }

  /// Lays out a short pass to see how the chain leans.
  std::optional<ChainProfile> profile_of(const std::vector<int>& axes, int steps, TiledTask& tiled,
                                         std::string& obstacle) const {
    obstacle = lay_out_shared_pass(plan_, axes, steps, tiled).obstacle;
    if (!obstacle.empty()) return std::nullopt;
    skew_parts(plan_, axes, tiled);
    if (tiled.span.rank() == 0) {
      obstacle = "it has no cells";
      return std::nullopt;
    }
    ChainProfile profile{
        .axes = axes, .skew_per_step = Index::filled(tiled.span.rank(), 0), .independent = tiled.independent};
    Box cells = with_range(tiled.span, 0, 0, 0);
    for_each_task<KernelTask>(tiled.body, [&](const KernelTask& task) {
      if (task.role == Role::stage) cells = hull(cells, task.box);
      profile.reduces = profile.reduces || !task.function.body().reductions.empty();
    });
    profile.extent = (cells.empty() ? tiled.span : cells).shape();
    for (std::size_t position = 0; position < tiled.body.size(); ++position) {
      const std::vector<TilePart>& first = tiled.parts.front()[position];
      const std::vector<TilePart>& last = tiled.parts.back()[position];
      for (const int axis : first.empty() || last.empty() ? std::vector<int>{} : axes) {
        const std::int64_t lean = last.back().skew[axis] - (steps > 1 ? first.back().skew[axis] : 0);
        profile.skew_per_step[axis] = std::max(profile.skew_per_step[axis], lean);
      }
    }
    const auto count = static_cast<double>(profile.extent.product());
    profile.bytes_per_cell = working_set(tiled.body) / count;
    tiled.scratch = tiled.independent && tiled.opening.empty() ? own_temporaries(tiled.body) : std::vector<int>{};
    for (const int field : tiled.scratch) profile.scratch_bytes_per_cell += bytes_of(plan_.fields[field]) / count;
    return profile;
  }

  /// Completes the task, or says why the chain is not tiled.
  std::string lay_out(const Chain& chain, int most_steps, TiledTask& tiled) {
    const std::vector<int> axes = axes_for(chain);
    if (axes.empty()) return "sweeps run along the axes to tile";
    const double bytes = working_set(tiled.body) * share_of_grid(plan_.grid);
    if (!is_forced() && bytes <= cached_bytes(machine_))
      return concat("its ", in_mebibytes(bytes), " stay in the caches anyway");

    std::string obstacle;
    const int least_steps = std::min(most_steps, 2);
    const std::optional<ChainProfile> profile = profile_of(axes, least_steps, tiled, obstacle);
    if (!profile) return obstacle;
    if (!is_forced() && !profile->independent && axes.size() < 2) return "its tiles would have to run one at a time";

    int steps =
        options_.tile_steps ? std::min(most_steps, *options_.tile_steps) : choose_steps(*profile, machine_, most_steps);
    if (!options_.tile_steps)
      steps = std::clamp(steps_worth_sharing(plan_.grid, tiled), least_steps, std::max(steps, least_steps));
    DeepHalos halos = lay_out_shared_pass(plan_, axes, steps, tiled);
    while (!halos.obstacle.empty() && steps > least_steps) halos = lay_out_shared_pass(plan_, axes, --steps, tiled);
    if (!halos.obstacle.empty()) return halos.obstacle;
    skew_parts(plan_, axes, tiled);
    if (!tiled.independent) tiled.scratch.clear();

    tiled.shape = choose_shape(*profile, machine_, steps);
    for (const int axis : options_.tile_shape.size() == chain.rank() ? axes : std::vector<int>{})
      tiled.shape[axis] = options_.tile_shape[axis];
    for (std::size_t number = 0; number < plan_.fields.size(); ++number) {
      Index& halo = plan_.fields[number].halo;
      std::ranges::transform(halo, halos.depths[number], halo.begin(), std::ranges::max);
    }
    return "";
  }

  Plan& plan_;
  const PlanOptions& options_;
  const Machine& machine_;
  std::map<int, int> users_;
};

}  // namespace

void tile_chains(Plan& plan, const PlanRequest& request) {
  ChainTiling(plan, request).tile(plan.step, most_tile_steps, "the step");
}

}  // namespace weft::detail
