#include "weft/plan/schedule/tile_chains.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "weft/ir/core/message.hpp"
#include "weft/plan/schedule/chain.hpp"
#include "weft/plan/schedule/deep_halos.hpp"
#include "weft/plan/schedule/rank_limits.hpp"
#include "weft/plan/schedule/skew_parts.hpp"
#include "weft/plan/schedule/tile_shape.hpp"

namespace weft::detail {
namespace {

double bytes_of(const FieldPlan& field) {
  return static_cast<double>(field.interior.cells()) * field.components() * size_of(field.dtype);
}

std::string with_byte_unit(double bytes) {
  const bool is_small = bytes < (1 << 20);
  return concat(std::ceil(bytes / (is_small ? 1 << 10 : 1 << 20) * 10) / 10, is_small ? " KiB" : " MiB");
}

/// Tiles must promise this much, since the promise is rough and their kernels take time to compile.
constexpr double least_speedup = 1.1;

/// Sweeps give each thread the same slab. Leaning tiles between them move data from core to core, and so must promise
/// more, unless L3 is distant and the arrays are many times `cached_bytes`.
constexpr double least_speedup_between_sweeps = 1.5;
constexpr double partly_cached = 8;

/// Tiles run on all threads, which less than this is not worth waking.
constexpr double least_tiled_bytes = 1 << 19;

/// The block with its short loops written out, so that a pass can take them along.
Block with_loops_unrolled(const Block& block) {
  constexpr std::int64_t most_unrolled_tasks = 64;
  Block result;
  for (const Task& task : block) {
    const auto* loop = task.as<LoopTask>();
    const Block body = loop != nullptr && !loop->until ? with_loops_unrolled(loop->body) : Block{};
    if (body.empty() || loop->count > most_unrolled_tasks / 8 || loop->count * std::ssize(body) > most_unrolled_tasks) {
      result.push_back(task);
      continue;
    }
    for (std::int64_t pass = 0; pass < loop->count; ++pass) result.insert(result.end(), body.begin(), body.end());
  }
  return result;
}

bool is_bulk(const Task& task) {
  const auto* kernel = task.as<KernelTask>();
  return kernel != nullptr && kernel->is_bulk();
}

/// Adds the task to a chain of one step, if it can. There, a halo that does without periodic boundaries would not pay.
bool joins(Chain& chain, const Task& task) {
  const auto* kernel = task.as<KernelTask>();
  const bool stays_out =
      kernel != nullptr && (kernel->role == Role::exchange || kernel->role == Role::reverse_exchange);
  return !stays_out && chain.add(task).empty();
}

/// Why a chain is not tiled, or else what tiles promise.
struct TileVerdict {
  std::string obstacle{};
  double speedup = 0;

  [[nodiscard]] std::string promise() const {
    return concat("for an expected ", std::round(speedup * 10) / 10, " times the speed");
  }
};

class ChainTiling {
 public:
  ChainTiling(Plan& plan, const PlanRequest& request)
      : plan_(plan), options_(request.options), machine_(request.machine.cpu), users_(count_users(plan.step)) {}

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
    TileVerdict verdict;
    for (const Task& task : with_loops_unrolled(block)) {
      if (verdict.obstacle.empty()) verdict.obstacle = chain.add(task);
    }
    if (verdict.obstacle.empty()) verdict.obstacle = chain.obstacle_to_repeating();
    TiledTask tiled{.body = chain.tasks(), .scratch = own_temporaries(plan_, block, users_)};
    if (verdict.obstacle.empty())
      verdict = lay_out(chain, static_cast<int>(std::min<std::int64_t>(passes, most_tile_steps)), tiled);
    if (!verdict.obstacle.empty()) {
      plan_.reasons.push_back(concat(name, " is not tiled in time: ", verdict.obstacle));
      return std::nullopt;
    }
    plan_.reasons.push_back(concat(name, " is tiled in time: its ", with_byte_unit(working_set(tiled.body)),
                                   " pass through memory once in ", tiled.steps(), " steps, ", verdict.promise()));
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
      if (joins(*chain, task)) continue;
      close();
      if (joins(*chain, task) || append_shifted_loop(task, result)) continue;
      const auto* loop = task.as<LoopTask>();
      const std::int64_t passes = loop != nullptr && !loop->until ? loop->count : 1;
      for_each_block(task, [&](Block& inner) { tile(inner, passes, concat("the loop of ", passes, " passes")); });
      result.push_back(std::move(task));
    }
    close();
    block = std::move(result);
  }

  /// Where a reduction cuts each pass of a loop into chains, the last may still run with the first of the next pass.
  bool append_shifted_loop(const Task& task, Block& block) {
    const auto* loop = task.as<LoopTask>();
    if (loop == nullptr || loop->until || loop->count < 3) return false;
    const Block& body = loop->body;
    auto head_end = body.end();
    auto tail = body.begin();
    std::optional<Chain> chain(plan_);
    for (auto member = body.begin(); member != body.end(); ++member) {
      if (joins(*chain, *member)) continue;
      head_end = std::min(head_end, member);
      tail = joins(chain.emplace(plan_), *member) ? member : member + 1;
    }
    const auto is_taken = [&](const Task& member) { return joins(*chain, member); };
    if (head_end > tail || std::none_of(body.begin(), head_end, is_bulk) || std::none_of(tail, body.end(), is_bulk) ||
        !std::all_of(body.begin(), head_end, is_taken)) {
      return false;
    }
    TiledTask tiled{.body = chain->tasks()};
    const TileVerdict verdict = lay_out(*chain, 1, tiled);
    if (!verdict.obstacle.empty()) return false;
    plan_.reasons.push_back(concat("in the loop of ", loop->count,
                                   " passes, the end of each runs tile by tile with the start of the next, ",
                                   verdict.promise()));
    Block middle(head_end, tail);
    across_stages(middle);
    LoopTask shifted{.count = loop->count - 1, .body = middle};
    shifted.body.push_back({std::move(tiled)});
    block.insert(block.end(), body.begin(), head_end);
    block.push_back({std::move(shifted)});
    block.insert(block.end(), middle.begin(), middle.end());
    block.insert(block.end(), tail, body.end());
    return true;
  }

  void append_chain(const Chain& chain, Block& block) {
    const auto stages = std::ranges::count_if(chain.tasks(), [&](const Task& task) {
      return is_forced() ? task.as<KernelTask>() != nullptr : is_bulk(task);
    });
    TiledTask tiled{.body = chain.tasks(), .scratch = own_temporaries(plan_, chain.tasks(), users_)};
    const TileVerdict verdict = stages > 1 ? lay_out(chain, 1, tiled) : TileVerdict{"it is a single stage"};
    if (!verdict.obstacle.empty()) {
      block.insert(block.end(), chain.tasks().begin(), chain.tasks().end());
      return;
    }
    plan_.reasons.push_back(concat(stages, " stages over ", with_byte_unit(working_set(tiled.body)),
                                   " run tile by tile, ", verdict.promise()));
    block.push_back({std::move(tiled)});
  }

  [[nodiscard]] double working_set(const Block& block) const {
    double bytes = 0;
    for (const auto& [field, users] : count_users(block)) bytes += bytes_of(plan_.fields[field]);
    return bytes;
  }

  /// The user's, or else each set of two or three axes that no sweep runs along and that may be worth cutting.
  [[nodiscard]] std::vector<std::vector<int>> axes_for(const Chain& chain) const {
    const bool is_given = options_.tile_shape.size() == chain.rank();
    std::vector<int> axes;
    for (int axis = 0; axis < chain.rank(); ++axis) {
      if (!chain.is_swept(axis) && (!is_given || options_.tile_shape[axis] > 0)) axes.push_back(axis);
    }
    if (axes.empty()) return {};
    if (is_given || axes.size() < 3) return {axes};
    const auto from_end = [&](std::size_t k) { return axes[axes.size() - k]; };
    return {{from_end(2), from_end(1)},
            {from_end(3), from_end(2)},
            {from_end(3), from_end(1)},
            {from_end(3), from_end(2), from_end(1)}};
  }

  /// Returns the obstacle, if there is one. Temporaries stay scratch only in independent tiles.
  DeepHalos lay_out_steps(const std::vector<int>& axes, int steps, TiledTask& tiled) const {
    DeepHalos halos = lay_out_shared_pass(plan_, axes, steps, tiled);
    if (!halos.obstacle.empty()) return halos;
    skew_parts(plan_, axes, tiled);
    if (tiled.span.rank() == 0) halos.obstacle = "it has no cells";
    if (!tiled.independent || !tiled.opening.empty()) tiled.scratch.clear();
    return halos;
  }

  /// Whether tiles that are laid out over so many bytes are worth the speedup that they promise.
  [[nodiscard]] bool pays(const TiledTask& tiled, double bytes, double speedup) const {
    if (tiled.is_cached && tiled.scratch.empty()) return false;
    const bool caches_help = !machine_.distant_l3 || bytes < partly_cached * cached_bytes(machine_);
    const bool moves_data = tiled.steps() == 1 && !tiled.independent && caches_help;
    return speedup >= (moves_data ? least_speedup_between_sweeps : least_speedup);
  }

  /// Completes the task, whose `scratch` holds the temporaries that only it uses.
  TileVerdict lay_out(const Chain& chain, int most_steps, TiledTask& tiled) {
    const double bytes = working_set(tiled.body) * share_of_grid(plan_.grid);
    tiled.is_cached = bytes <= cached_bytes(machine_);
    // There, tiles gain only by keeping temporaries small, and by sparing the threads a meeting after each stage.
    if (!is_forced() && tiled.is_cached && (most_steps > 1 || tiled.scratch.empty() || bytes < least_tiled_bytes))
      return {"its arrays stay in the caches anyway"};

    const int least_steps = std::min(most_steps, 2);
    if (options_.tile_steps) most_steps = std::min(most_steps, *options_.tile_steps);
    if (!options_.tile_steps) most_steps = std::clamp(steps_worth_sharing(plan_.grid, tiled), least_steps, most_steps);
    std::string obstacle = "sweeps run along the axes to tile";
    std::optional<ChainProfile> profile;
    TileChoice choice;
    for (const std::vector<int>& axes : axes_for(chain)) {
      TiledTask trial = tiled;  // a short pass shows how the chain skews
      if (const DeepHalos halos = lay_out_steps(axes, least_steps, trial); !halos.obstacle.empty()) {
        obstacle = halos.obstacle;
        continue;
      }
      const ChainProfile other = profile_chain(plan_, axes, trial);
      const TileChoice theirs =
          choose_tiles(other, machine_, options_.tile_steps ? most_steps : least_steps, most_steps);
      constexpr double clearly = 1.03;
      if (!profile || theirs.speedup > clearly * choice.speedup) std::tie(profile, choice) = std::tie(other, theirs);
    }
    if (!profile) return {obstacle};

    // Arrays of the user's, or short periodic axes, may hold the halos of fewer steps.
    int steps = choice.steps;
    DeepHalos halos = lay_out_steps(profile->axes, steps, tiled);
    while (!halos.obstacle.empty() && steps > least_steps) halos = lay_out_steps(profile->axes, --steps, tiled);
    if (!halos.obstacle.empty()) return {halos.obstacle};
    if (steps < choice.steps) choice = choose_tiles(*profile, machine_, steps, steps);
    if (!is_forced() && !pays(tiled, bytes, choice.speedup)) return {"tiles would not make it faster"};

    tiled.shape = choice.shape;
    for (const int axis : options_.tile_shape.size() == chain.rank() ? profile->axes : std::vector<int>{})
      tiled.shape[axis] = options_.tile_shape[axis];
    for (std::size_t number = 0; number < plan_.fields.size(); ++number) {
      Index& halo = plan_.fields[number].halo;
      std::ranges::transform(halo, halos.depths[number], halo.begin(), std::ranges::max);
    }
    return {.speedup = choice.speedup};
  }

  Plan& plan_;
  const PlanOptions& options_;
  const CpuProperties& machine_;
  std::map<int, int> users_;
};

}  // namespace

void tile_chains(Plan& plan, const PlanRequest& request) {
  ChainTiling(plan, request).tile(plan.step, most_tile_steps, "the step");
}

}  // namespace weft::detail
