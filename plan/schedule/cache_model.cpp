// Tiles for the caches of a CPU: which axes to cut, and whether the speedup that tile_shape.cpp expects is worth it.
#include <algorithm>
#include <cmath>
#include <limits>

#include "weft/ir/core/message.hpp"
#include "weft/plan/ranks/shares.hpp"
#include "weft/plan/schedule/choose_schedules.hpp"
#include "weft/plan/schedule/tile_model.hpp"
#include "weft/plan/schedule/tile_shape.hpp"
#include "weft/plan/tile_trials.hpp"

namespace weft::detail {
namespace {

/// Tiles must promise this much, since the promise is rough and their kernels take time to compile.
constexpr double least_speedup = 1.1;

/// Tiles that spare temporaries their arrays need only break even, if this share of the kernels' bytes stays in
/// windows. Beyond it the model flatters untiled kernels, which then walk many arrays at once: on Zen 3, a Runge-Kutta
/// step that was expected to break even ran 1.5 times as fast in tiles.
constexpr double least_speedup_with_windows = 1;
constexpr double ample_share_in_windows = 1.0 / 3;

/// Below this, not even a long run tries them.
constexpr double least_speedup_to_try = 0.85;

/// Untiled kernels give each thread the same slab. Skewed tiles between them move data from core to core, and so must
/// promise more, unless L3 is distant and the arrays are many times `cached_bytes`.
constexpr double least_speedup_in_one_step = 1.5;
constexpr double partly_cached = 8;

/// A time block of more saves no traffic worth its planning.
constexpr int most_stages_in_block = 512;

/// Tiles run on all threads, which less than this is not worth waking.
constexpr double least_tiled_bytes = 1 << 19;

std::string with_byte_unit(double bytes) {
  const bool is_small = bytes < (1 << 20);
  return concat(std::ceil(bytes / (is_small ? 1 << 10 : 1 << 20) * 10) / 10, is_small ? " KiB" : " MiB");
}

double working_set(const Plan& plan, const Block& block) {
  std::set<int> fields;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) fields.insert(access.field);
  });
  double bytes = 0;
  for (const int number : fields) bytes += plan.fields[number].holds_frames ? 0 : plan.fields[number].bytes();
  return bytes;
}

/// Whether the size of the tiles bears on the rounding of a result, which must not follow the clock.
bool rounds_by_order(const Block& block) {
  bool found = false;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    const auto is_float_sum = [](const Reduction& reduction) {
      return is_float(reduction.result_type) && reduction.combine == Combine::sum;
    };
    found = found || (task.function.config().math == Math::Fast &&
                      std::ranges::any_of(task.function.body().reductions, is_float_sum));
  });
  return found;
}

/// The most steps of a time block, whose first a rank computes on at most half as many cells again.
int steps_worth_sharing(const HaloCost& halo) { return 1 + static_cast<int>(0.5 / std::max(halo.growth, 1e-6)); }

/// Whether one deep halo would take the place of several exchanges.
bool joins_exchanges(const HaloCost& halo) { return halo.exchanges_apart > 1; }

class CacheModel final : public TileModel {
 public:
  using TileModel::TileModel;

  /// Without a periodic boundary a chain needs no deep halo, and a branch or a loop may have tiles of its own.
  [[nodiscard]] bool may_cut_at(const Task& task) const override {
    const auto* kernel = task.as<KernelTask>();
    return kernel != nullptr ? kernel->joins_ends()
                             : task.as<BranchTask>() != nullptr || task.as<LoopTask>() != nullptr;
  }

  [[nodiscard]] bool misses_tiles(const Chain& chain) const override {
    return is_forced() || own_bytes(chain) > cached_bytes(cpu());
  }

  [[nodiscard]] OrRefusal<TileProposal> propose(const Chain& chain, std::int64_t repetitions,
                                                const std::vector<int>& temporaries) const override {
    OrRefusal<Candidate> best = best_tiles(chain, repetitions, temporaries);
    if (const auto* refusal = std::get_if<Refusal>(&best)) return *refusal;
    auto& [layout, profile, choice] = std::get<Candidate>(best);
    const Schedule& schedule = layout.task.schedule;
    if (!is_forced() && choice.speedup < least_speedup_of(schedule, profile, own_bytes(chain))) return no_gain();
    if (!is_forced() && repetitions > 1 && overlapping_speedup(chain, temporaries) > choice.speedup)
      return Refusal{"the overlapping tiles of single steps should be faster", force_remedy, true};
    if (may_measure(layout.task))
      layout.task.trials = std::make_shared<TileTrials>(schedule.size(), limits_of(schedule, profile));

    const std::string size = with_byte_unit(working_set(plan, chain.tasks()));
    std::string gain = repetitions > 1 ? concat(" is tiled in time: its ", size, " pass through memory once in ",
                                                schedule.steps(), " steps")
                                       : concat(" runs tile by tile over ", size);
    gain += is_forced() ? ", as the options ask"
                        : concat(", for an expected ", std::round(choice.speedup * 10) / 10, " times the speed");
    if (joins_exchanges(profile.halo) && repetitions == 1) {
      gain += concat("; one deep halo takes the place of ", std::round(profile.halo.exchanges_apart),
                     " exchanges, and ", std::round(100 * profile.halo.repeated), "% more cells are computed");
    }
    for (int axis = 0; options.tile_shape.size() == chain.rank() && axis < chain.rank(); ++axis) {
      if (options.tile_shape[axis] > 0 && chain.is_swept(axis))
        gain += concat("; axis ", axis, " stays whole, since a sweep runs along it");
    }
    // Options that ask for tiles get the longest chain. What is proposed at all counts as a gain.
    const double saved_time = is_forced() ? std::pow(stages_in(chain), 2) : std::max(choice.saved_time, 1.0);
    return TileProposal{std::move(layout), std::move(gain), saved_time};
  }

  [[nodiscard]] std::optional<TiledTask> tiles_to_try(const Chain& chain, std::int64_t repetitions,
                                                      const std::vector<int>& temporaries) const override {
    if (!options.measure || is_forced() || plan.grid.sharing() != nullptr || !misses_tiles(chain)) return std::nullopt;
    OrRefusal<Candidate> best = best_tiles(chain, repetitions, temporaries);
    auto* candidate = std::get_if<Candidate>(&best);
    if (candidate == nullptr) return std::nullopt;
    TiledTask& tiled = candidate->layout.task;
    if (!tiled.opening.empty() || !tiled.copies.fields.empty() || !may_measure(tiled)) return std::nullopt;
    TileTrials::Limits limits = limits_of(tiled.schedule, candidate->profile);
    limits.may_go_untiled = limits.starts_untiled = true;
    limits.untiled_set_up = 0;
    tiled.trials = std::make_shared<TileTrials>(tiled.schedule.size(), limits);
    return std::move(tiled);
  }

 private:
  static constexpr const char* force_remedy = "'tile_steps' or 'tile_shape' asks for them all the same";

  static Refusal no_gain() { return {"tiles would not make it faster", force_remedy, true}; }

  struct Candidate {
    TileLayout layout;
    ChainProfile profile;
    TileChoice choice;
  };

  [[nodiscard]] const CpuProperties& cpu() const { return request.machine.cpu; }

  [[nodiscard]] int stages_in(const Chain& chain) const {
    int stages = 0;
    for (std::size_t position = 0; const ChainLink& link : links_of(chain.tasks())) {
      if (!chain.deferred().contains(position++) && link.kernel() != nullptr &&
          (is_forced() || link.kernel()->is_bulk()))
        ++stages;
    }
    return stages;
  }

  [[nodiscard]] OrRefusal<Candidate> best_tiles(const Chain& chain, std::int64_t repetitions,
                                                const std::vector<int>& temporaries) const {
    if (repetitions == 1 && stages_in(chain) < 2)
      return Refusal{"it is a single stage", "'cpu_optim.block' cuts such a kernel"};
    const double bytes = own_bytes(chain);
    const bool is_cached = bytes <= cached_bytes(cpu());
    // There, tiles gain only by keeping temporaries small, and by sparing the threads a meeting after each stage.
    const bool saves_no_bytes =
        !is_forced() && is_cached && (repetitions > 1 || temporaries.empty() || bytes < least_tiled_bytes);
    Refusal in_caches{"its arrays stay in the caches anyway", force_remedy, true};
    if (saves_no_bytes && (repetitions > 1 || processes_of(plan.grid) == 1)) return in_caches;

    TileRequest wanted{.steps = repetitions > 1 ? 2 : 1, .temporaries = temporaries};
    const int least_steps = wanted.steps;
    const auto most =
        static_cast<int>(std::min<std::int64_t>(repetitions, options.tile_steps.value_or(most_tile_steps)));
    std::optional<Refusal> refusal;
    std::optional<Candidate> best;
    for (const std::vector<int>& axes : axes_for(chain)) {
      wanted.axes = axes;
      OrRefusal<TileLayout> trial = with_cells(chain, wanted);  // a short time block shows the skew
      if (std::holds_alternative<Refusal>(trial)) {
        refusal = std::get<Refusal>(trial);
        continue;
      }
      ChainProfile profile = profile_chain(plan, axes, std::get<TileLayout>(trial).task);
      if (saves_no_bytes && !joins_exchanges(profile.halo)) return in_caches;
      const int worthwhile =
          std::min(steps_worth_sharing(profile.halo), most_stages_in_block / std::max(stages_in(chain), 1));
      const int most_steps = options.tile_steps ? most : std::clamp(worthwhile, least_steps, most);
      const TileChoice choice =
          choose_tiles(profile, request, options.tile_steps ? most_steps : least_steps, most_steps);
      constexpr double clearly = 1.03;
      if (!best || choice.speedup > clearly * best->choice.speedup)
        best = {std::get<TileLayout>(std::move(trial)), std::move(profile), choice};
      if (saves_no_bytes) break;  // the axes hardly matter then
    }
    if (!best) return *refusal;
    if (!is_forced() && best->choice.speedup < least_speedup_to_try) return no_gain();

    lengthen(chain, temporaries, *best);
    Schedule& schedule = best->layout.task.schedule;
    if (best->choice.overlaps) {
      schedule.order = TileOrder::overlapped;
      schedule.outer = best->profile.outer;
    }
    schedule.is_cached = is_cached;
    schedule.shape = best->choice.shape;
    schedule.slice = best->choice.slice;
    for (const int axis : options.tile_shape.size() == chain.rank() ? schedule.axes : std::vector<int>{})
      schedule.shape[axis] = options.tile_shape[axis];
    return std::move(*best);
  }

  /// That of single steps, or 0 unless their tiles overlap.
  [[nodiscard]] double overlapping_speedup(const Chain& chain, const std::vector<int>& temporaries) const {
    if (temporaries.empty()) return 0;
    const OrRefusal<Candidate> single = best_tiles(chain, 1, temporaries);
    const auto* found = std::get_if<Candidate>(&single);
    return found != nullptr && found->choice.overlaps ? found->choice.speedup : 0;
  }

  /// To the chosen steps. Arrays of the user's, or short periodic axes, may hold the halos of fewer.
  void lengthen(const Chain& chain, const std::vector<int>& temporaries, Candidate& candidate) const {
    auto& [layout, profile, choice] = candidate;
    for (int steps = choice.steps; steps > layout.task.schedule.steps(); --steps) {
      OrRefusal<TileLayout> longer =
          with_cells(chain, {.axes = profile.axes, .steps = steps, .temporaries = temporaries});
      if (auto* found = std::get_if<TileLayout>(&longer)) layout = std::move(*found);
    }
    if (const int steps = layout.task.schedule.steps(); steps < choice.steps)
      choice = choose_tiles(profile, request, steps, steps);
  }

  [[nodiscard]] bool may_measure(const TiledTask& tiled) const {
    return options.measure && !is_forced() && !tiled.schedule.is_cached && !rounds_by_order(tiled.body);
  }

  [[nodiscard]] double own_bytes(const Chain& chain) const {
    return working_set(plan, chain.tasks()) / processes_of(plan.grid);
  }

  [[nodiscard]] OrRefusal<TileLayout> with_cells(const Chain& chain, TileRequest wanted) const {
    wanted.has_rings =
        request.addresses_rings && !wanted.axes.empty() && wanted.axes.back() != plan.axis_order_for(chain.rank())[0];
    OrRefusal<TileLayout> verdict = lay_out(plan, chain, wanted);
    const auto* layout = std::get_if<TileLayout>(&verdict);
    if (layout == nullptr || layout->task.schedule.span.rank() > 0) return verdict;
    return Refusal{"it has no cells", "there is nothing to tile", true};
  }

  /// The user's, or else each set of two or three axes that no sweep runs along and that may be worth cutting.
  [[nodiscard]] std::vector<std::vector<int>> axes_for(const Chain& chain) const {
    const bool is_given = options.tile_shape.size() == chain.rank();
    std::vector<int> axes;
    for (const std::int64_t number : plan.axis_order_for(chain.rank())) {
      const auto axis = static_cast<int>(number);
      if (!chain.is_swept(axis) && (!is_given || options.tile_shape[axis] > 0)) axes.push_back(axis);
    }
    if (is_given || axes.size() < 3) return {axes};
    const auto from_end = [&](std::size_t k) { return axes[axes.size() - k]; };
    return {{from_end(2), from_end(1)},
            {from_end(3), from_end(2)},
            {from_end(3), from_end(1)},
            {from_end(3), from_end(2), from_end(1)}};
  }

  /// Ranks exchange halos once in a time block, so each is free to choose only the shape of its tiles.
  [[nodiscard]] TileTrials::Limits limits_of(const Schedule& schedule, const ChainProfile& profile) const {
    constexpr double fresh_bytes_a_second = 2e9;  // as a kernel maps and clears pages
    const bool is_alone = plan.grid.sharing() == nullptr;
    TileTrials::Limits limits{.extent = schedule.shape,
                              .least_steps = is_alone ? std::min(schedule.steps(), 2) : schedule.steps(),
                              .most_steps = schedule.steps()};
    for (const int axis : schedule.axes) limits.extent[axis] = std::max(profile.extent[axis], schedule.shape[axis]);
    double all_bytes = 0;
    for (const FieldPlan& field : plan.fields) all_bytes += field.bytes();
    for (const int field : schedule.scratch) limits.untiled_set_up += plan.fields[field].bytes() / fresh_bytes_a_second;
    // A run that fits the memory only thanks to its windows must not find that out by trying.
    limits.may_go_untiled =
        is_alone && (schedule.scratch.empty() || 2 * all_bytes < static_cast<double>(cpu().memory_bytes));
    return limits;
  }

  [[nodiscard]] double least_speedup_of(const Schedule& schedule, const ChainProfile& profile, double bytes) const {
    const bool saves_exchanges = joins_exchanges(profile.halo);
    if (schedule.is_cached && schedule.scratch.empty() && !saves_exchanges)
      return std::numeric_limits<double>::infinity();
    const bool caches_help = !cpu().distant_l3 || bytes < partly_cached * cached_bytes(cpu());
    const bool moves_data = schedule.steps() == 1 && schedule.order == TileOrder::skewed && caches_help &&
                            (cpu().threads > 1 || !saves_exchanges);
    const double without_windows = moves_data ? least_speedup_in_one_step : least_speedup;
    if (schedule.is_cached) return without_windows;
    const double share = profile.bytes_scratch / std::max(profile.bytes_apart, 1e-9);
    if (share < ample_share_in_windows)
      return std::lerp(without_windows, least_speedup_with_windows, share / ample_share_in_windows);
    return std::lerp(least_speedup_with_windows, least_speedup_to_try,
                     std::min((share - ample_share_in_windows) / (1 - ample_share_in_windows), 1.0));
  }
};

}  // namespace

std::unique_ptr<TileModel> cache_model(const Plan& plan, const PlanRequest& request) {
  return std::make_unique<CacheModel>(plan, request);
}

}  // namespace weft::detail
