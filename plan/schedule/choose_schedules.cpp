// A block that runs many times in a row becomes a time block if it can. Otherwise it is cut into chains of one step.
#include "weft/plan/schedule/choose_schedules.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/schedule/tile_model.hpp"
#include "weft/plan/tile_trials.hpp"

namespace weft::detail {
namespace {

std::int64_t repetitions_of(const Task& task) {
  const auto* loop = task.as<LoopTask>();
  return loop != nullptr && !loop->until ? loop->count : 1;
}

/// Appends the tasks with their short loops written out, so that a time block can take them along.
void append_unrolled(const Block& block, std::vector<const Task*>& tasks) {
  constexpr std::int64_t most_tasks = 64;
  for (const Task& task : block) {
    const std::int64_t count = repetitions_of(task);
    std::vector<const Task*> body;
    if (count > 1 && count <= most_unrolled_iterations) append_unrolled(task.as<LoopTask>()->body, body);
    if (body.empty() || count * std::ssize(body) > most_tasks) {
      tasks.push_back(&task);
      continue;
    }
    for (std::int64_t k = 0; k < count; ++k) tasks.insert(tasks.end(), body.begin(), body.end());
  }
}

bool is_bulk_kernel(const Task& task) { return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->is_bulk(); }

bool reduces(const Task& task) {
  return task.as<KernelTask>() != nullptr && !task.as<KernelTask>()->function.body().reductions.empty();
}

bool has_nested_blocks(const Task& task) {
  bool found = false;
  for_each_node(task, [&](const Task& inner) {
    if (&inner != &task) for_each_block(inner, [&](const Block&) { found = true; });
  });
  return found;
}

/// Whether a kernel uses one of the temporaries other than as the scratch of its tiles.
bool needs_arrays(const Block& block, const std::vector<int>& temporaries) {
  return std::ranges::any_of(block, [&](const Task& task) {
    std::vector<int> others = temporaries;
    if (const auto* tiled = task.as<TiledTask>())
      std::erase_if(others, [&](int field) { return tiled->schedule.is_scratch(field); });
    const auto* kernel = task.as<KernelTask>();
    bool needs = kernel != nullptr && std::ranges::any_of(kernel->accesses, [&](const FieldAccess& access) {
                   return std::ranges::count(others, access.field) > 0;
                 });
    for_each_block(task, [&](const Block& inner) { needs = needs || needs_arrays(inner, others); });
    return needs;
  });
}

std::string name_of_stages(std::span<const Task> tasks) {
  std::vector<std::string> labels;
  for_each_task<KernelTask>(tasks, [&](const KernelTask& task) { labels.push_back(task.label); });
  if (labels.empty()) return {};
  return labels.size() == 1 ? labels.front() : concat("the chain from ", labels.front(), " to ", labels.back());
}

class ScheduleChoice {
 public:
  ScheduleChoice(Plan& plan, const PlanRequest& request, TileMemory memory)
      : plan_(plan),
        request_(request),
        memory_(memory),
        model_(
            std::array{cache_model, shared_memory_model, streaming_model}.at(static_cast<int>(memory))(plan, request)),
        liveness_(plan),
        may_join_(request.options.optimize && request.options.tile) {}

  void run() {
    const auto is_lent = [](const FieldPlan& field) { return has_tag(field.field, lent_for_a_step); };
    const bool repeats = request_.outer == nullptr && std::ranges::none_of(plan_.fields, is_lent);
    choose(plan_.step, repeats ? limits::coordinate : 1, "the step");
    const PlanOptions& options = request_.options;
    if (options.tile_steps.value_or(1) > 1 && !steps_count_) refuse_option("tile_steps");
    if (!options.tile_shape.empty() && !shape_counts_) refuse_option("tile_shape");
  }

 private:
  void refuse_option(std::string_view name) const {
    if (request_.outer != nullptr) return;  // the options were given for the Simulation's own Program
    fail(quote(name), " cannot take effect: ", first_refusal_.value_or("no kernel has tiles on the axes that it cuts"),
         "; or leave it out");
  }

  void choose(Block& block, std::int64_t repetitions, const std::string& name) {
    std::optional<TiledTask> in_time;
    if (may_join_ && repetitions > 1 && request_.options.tile_steps != 1)
      in_time = across_steps(block, repetitions, name);
    // On a CPU, a time block of one step may do better with other tiles, or none.
    const bool is_tried = in_time && in_time->trials && in_time->trials->best().shape.empty();
    const std::size_t reasons = plan_.reasons.size();
    if (!in_time || memory_ == TileMemory::cache) across_stages(block);
    if (!in_time) return;
    if (!is_tried) plan_.reasons.resize(reasons);  // a plan does not show those tiles
    if (memory_ == TileMemory::cache && (is_tried || !needs_arrays(block, in_time->schedule.scratch)))
      in_time->alone = std::move(block);
    block = {Task{std::move(*in_time)}};
  }

  std::optional<Refusal> add(Chain& chain, const Task& task, bool repeats) const {
    const std::optional<Refusal> refusal = model_->refusal_to_add(chain, task, repeats);
    return refusal ? refusal : chain.add(task);
  }

  /// Asks the model, and makes room for what it proposes.
  OrRefusal<TiledTask> tiles_for(const Chain& chain, std::int64_t repetitions, const std::vector<int>& temporaries,
                                 const std::string& name) {
    return accept(model_->propose(chain, repetitions, temporaries), chain, repetitions, name);
  }

  OrRefusal<TiledTask> accept(OrRefusal<TileProposal> verdict, const Chain& chain, std::int64_t repetitions,
                              const std::string& name) {
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
      note(*refusal, repetitions);
      return *refusal;
    }
    auto& [layout, gain, saved_time] = std::get<TileProposal>(verdict);
    for (std::size_t number = 0; number < plan_.fields.size(); ++number) {
      Index& halo = plan_.fields[number].halo;
      std::ranges::transform(halo, layout.halos[number], halo.begin(), std::ranges::max);
    }
    const Schedule& schedule = layout.task.schedule;
    const Index& given = request_.options.tile_shape;
    steps_count_ = steps_count_ || repetitions > 1;
    shape_counts_ =
        shape_counts_ ||
        (memory_ == TileMemory::device
             ? given.size() > schedule.last_cut_axis() && given[schedule.last_cut_axis()] > 0
             : given.size() == chain.rank() && (memory_ == TileMemory::cache || !schedule.is_independent()));
    plan_.reasons.push_back(concat(name, gain));
    if (TileTrials* trials = layout.task.trials.get()) std::tie(trials->subject, trials->claim) = std::tie(name, gain);
    return std::move(layout.task);
  }

  /// An option that only this grid keeps from acting is a bound, which comes down to one step or to no tiles.
  void note(const Refusal& refusal, std::int64_t repetitions) {
    if (!first_refusal_) first_refusal_ = refusal.text();
    steps_count_ = steps_count_ || (refusal.depends_on_grid && repetitions > 1);
    shape_counts_ = shape_counts_ || refusal.depends_on_grid;
  }

  std::optional<TiledTask> across_steps(const Block& block, std::int64_t repetitions, const std::string& name) {
    std::vector<const Task*> tasks;
    append_unrolled(block, tasks);
    Chain chain(plan_, memory_);
    std::optional<Refusal> refusal;
    for (auto task = tasks.begin(); task != tasks.end() && !refusal; ++task) refusal = add(chain, **task, true);
    if (!refusal) refusal = chain.refusal_to_repeat();
    std::optional<TiledTask> to_try;
    if (!refusal) {
      const std::vector<int> temporaries = liveness_.temporaries_within(block);
      OrRefusal<TiledTask> tiles = tiles_for(chain, repetitions, temporaries, name);
      if (auto* tiled = std::get_if<TiledTask>(&tiles)) return std::move(*tiled);
      refusal = std::get<Refusal>(tiles);
      to_try = model_->tiles_to_try(chain, repetitions, temporaries);
    }
    note(*refusal, repetitions);
    plan_.reasons.push_back(concat(name, " is not tiled in time: ", refusal->text()));
    return to_try;
  }

  void across_stages(Block& block) {
    Block result;
    Chain chain(plan_, memory_);
    for (Task& task : block) {
      std::optional<Refusal> refusal = may_join_ ? add(chain, task, false) : Refusal{};
      if (!refusal || start_earlier(chain, task, result)) continue;
      if (may_join_ && model_->misses_tiles(chain) && task.as<KernelTask>() != nullptr)
        plan_.reasons.push_back(concat("no tile reaches on to ", task.as<KernelTask>()->label, ": ", refusal->text()));
      append_chains(std::exchange(chain, Chain(plan_, memory_)).tasks(), result);
      refusal = add(chain, task, false);
      if (refusal && !append_shifted_loop(task, result)) append_untiled(std::move(task), *refusal, result);
    }
    append_chains(chain.tasks(), result);
    block = std::move(result);
  }

  /// Where a task needs a reduction of the chain, the stages since that reduction may be there to give it temporaries.
  /// Then they start the next chain with it, and the result is true.
  bool start_earlier(Chain& chain, const Task& task, Block& block) {
    const std::span<const Task> tasks = chain.tasks();
    auto start = std::find_if(tasks.rbegin(), tasks.rend(), reduces).base();
    if (memory_ != TileMemory::cache || start == tasks.begin()) return false;
    start = std::find_if(start, tasks.end(), [](const Task& member) { return member.as<ScalarTask>() == nullptr; });
    Chain next(plan_, memory_);
    const auto joins = [&](const Task& member) { return !add(next, member, false); };
    if (!std::all_of(start, tasks.end(), joins) || !joins(task)) return false;
    const auto gives_temporary = [&](const Task& member) {
      return std::ranges::any_of(member.outputs, [&](Version version) {
        const Variable variable = plan_.versions[version].variable;
        return variable.is_field() && plan_.fields[variable.field].is_transient() &&
               std::ranges::count(task.inputs, version) > 0;
      });
    };
    if (std::none_of(start, tasks.end(), gives_temporary)) return false;
    append_chains({tasks.begin(), start}, block);
    chain = std::move(next);
    return true;
  }

  void append_untiled(Task task, const Refusal& why, Block& block) {
    const std::int64_t count = repetitions_of(task);
    for_each_block(task, [&](Block& inner) { choose(inner, count, concat("the loop of ", count, " iterations")); });
    auto* kernel = task.as<KernelTask>();
    if (const auto line = kernel != nullptr ? model_->leave_out(*kernel, why) : std::nullopt)
      plan_.reasons.push_back(*line);
    block.push_back(std::move(task));
  }

  /// A part of a chain may be none, if it has lost what made it defer a task or scale one.
  [[nodiscard]] std::pair<Chain, OrRefusal<TileProposal>> propose_for(std::span<const Task> tasks) const {
    Chain chain(plan_, memory_);
    for (const Task& task : tasks) {
      if (std::optional<Refusal> refusal = chain.add(task)) return {chain, *refusal};
    }
    return {chain, chain.rank() == 0 ? Refusal{} : model_->propose(chain, 1, liveness_.temporaries_within(tasks))};
  }

  static double time_saved(const OrRefusal<TileProposal>& verdict) {
    return std::holds_alternative<Refusal>(verdict) ? -1 : std::get<TileProposal>(verdict).saved_time;
  }

  /// Runs the tasks, which are one legal chain, as one or in the pieces between its cuts.
  void append_chains(std::span<const Task> tasks, Block& block) {
    std::vector<std::span<const Task>> pieces;
    for (auto start = tasks.begin(); start != tasks.end(); start += std::ssize(pieces.back())) {
      const auto cut = std::find_if(start, tasks.end(), [&](const Task& task) { return model_->may_cut_at(task); });
      pieces.emplace_back(start, std::max(cut, start + 1));
    }
    if (pieces.size() > 1) {
      double apart = 0;
      for (const std::span<const Task> piece : pieces) apart += std::max(time_saved(propose_for(piece).second), 0.0);
      if (time_saved(propose_for(tasks).second) > apart) pieces = {tasks};
    }
    for (const std::span<const Task> piece : pieces) {
      // By itself, a loop can be a time block, and each side of a branch a chain.
      const bool is_nest =
          piece.size() == 1 && (piece[0].as<LoopTask>() != nullptr || piece[0].as<BranchTask>() != nullptr);
      if (!is_nest || is_better_written_out(piece[0])) {
        append_longest(piece, block);
      } else if (!append_shifted_loop(piece[0], block)) {
        append_untiled(piece[0], {}, block);
      }
    }
  }

  /// Whether the task is a short loop that is too small for a time block, and gains more as one chain than as several.
  [[nodiscard]] bool is_better_written_out(const Task& task) const {
    const auto* loop = task.as<LoopTask>();
    if (loop == nullptr) return false;
    const auto [chain, verdict] = propose_for(std::span(&task, 1));
    return time_saved(verdict) > 0 && !model_->misses_tiles(chain) &&
           time_saved(verdict) > static_cast<double>(loop->count) * time_saved(propose_for(loop->body).second);
  }

  /// Covers the tasks with the longest pieces that the model takes.
  void append_longest(std::span<const Task> tasks, Block& block) {
    bool is_explained = false;
    for (std::size_t length = tasks.size(); length > 0;) {
      const std::span piece = tasks.first(length);
      auto [chain, verdict] = propose_for(piece);
      OrRefusal<TiledTask> tiles =
          chain.rank() == 0 ? Refusal{} : accept(std::move(verdict), chain, 1, name_of_stages(piece));
      if (const auto* refusal = std::get_if<Refusal>(&tiles)) {
        const auto bulk_kernels = std::ranges::count_if(piece, is_bulk_kernel);
        if (bulk_kernels > 1 && model_->misses_tiles(chain) && !std::exchange(is_explained, true))
          plan_.reasons.push_back(concat(name_of_stages(piece), " does not run tile by tile: ", refusal->text()));
        if (const std::size_t next = chain.rank() == 0 ? 0 : model_->shorter(length); next > 0) {
          length = next;
          continue;
        }
        std::optional<TiledTask> to_try = chain.rank() == 0 || chain.tasks().size() < length
                                              ? std::nullopt
                                              : model_->tiles_to_try(chain, 1, liveness_.temporaries_within(piece));
        for (const Task& task : piece) append_untiled(task, *refusal, to_try ? to_try->alone : block);
        if (to_try) block.push_back({std::move(*to_try)});
      } else {
        block.push_back({std::get<TiledTask>(std::move(tiles))});
      }
      tasks = tasks.subspan(length);
      length = tasks.size();
    }
  }

  /// Where a reduction cuts each iteration of a loop into chains, the last may still run with the first of the next.
  bool append_shifted_loop(const Task& task, Block& block) {
    if (memory_ != TileMemory::cache || repetitions_of(task) < 3) return false;
    const Block& body = task.as<LoopTask>()->body;
    auto head_end = body.end();
    auto tail = body.begin();
    Chain chain(plan_, memory_);
    const auto joins = [&](const Task& member) { return !add(chain, member, false); };
    for (auto member = body.begin(); member != body.end(); ++member) {
      if (joins(*member)) continue;
      head_end = std::min(head_end, member);
      chain = Chain(plan_, memory_);
      tail = joins(*member) ? member : member + 1;
    }
    // What lies between the two is written out twice, which must not multiply with the depth of loops.
    if (head_end > tail || std::any_of(head_end, tail, has_nested_blocks) ||
        std::none_of(body.begin(), head_end, is_bulk_kernel) || std::none_of(tail, body.end(), is_bulk_kernel) ||
        !std::all_of(body.begin(), head_end, joins)) {
      return false;
    }
    OrRefusal<TiledTask> tiles = tiles_for(
        chain, 1, {},
        concat("in the loop of ", repetitions_of(task), " iterations, the end of each with the start of the next"));
    if (std::holds_alternative<Refusal>(tiles)) return false;
    Block middle(head_end, tail);
    across_stages(middle);
    LoopTask shifted{.count = repetitions_of(task) - 1, .body = middle};
    shifted.body.push_back({std::get<TiledTask>(std::move(tiles))});
    block.insert(block.end(), body.begin(), head_end);
    block.push_back({std::move(shifted)});
    block.insert(block.end(), middle.begin(), middle.end());
    block.insert(block.end(), tail, body.end());
    return true;
  }

  Plan& plan_;
  const PlanRequest& request_;
  TileMemory memory_;
  std::unique_ptr<TileModel> model_;
  Liveness liveness_;
  bool may_join_;
  bool steps_count_ = false;  // whether 'tile_steps' had a say somewhere
  bool shape_counts_ = false;
  std::optional<std::string> first_refusal_;
};

}  // namespace

void choose_schedules(Plan& plan, const PlanRequest& request, TileMemory memory) {
  ScheduleChoice(plan, request, memory).run();
}

}  // namespace weft::detail
