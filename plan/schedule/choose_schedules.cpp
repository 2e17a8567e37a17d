// A block that runs many times in a row becomes a time block if it can. Otherwise it is cut into chains of one step.
#include "weft/plan/schedule/choose_schedules.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/schedule/tile_model.hpp"

namespace weft::detail {
namespace {

std::int64_t repetitions_of(const Task& task) {
  const auto* loop = task.as<LoopTask>();
  return loop != nullptr && !loop->until ? loop->count : 1;
}

/// Appends the tasks with their short loops written out, so that a time block can take them along.
void append_unrolled(const Block& block, std::vector<const Task*>& tasks) {
  constexpr std::int64_t most_iterations = 8;
  constexpr std::int64_t most_tasks = 64;
  for (const Task& task : block) {
    const std::int64_t count = repetitions_of(task);
    std::vector<const Task*> body;
    if (count > 1 && count <= most_iterations) append_unrolled(task.as<LoopTask>()->body, body);
    if (body.empty() || count * std::ssize(body) > most_tasks) {
      tasks.push_back(&task);
      continue;
    }
    for (std::int64_t k = 0; k < count; ++k) tasks.insert(tasks.end(), body.begin(), body.end());
  }
}

bool is_bulk_kernel(const Task& task) { return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->is_bulk(); }

bool has_nested_blocks(const Task& task) {
  bool found = false;
  for_each_node(task, [&](const Task& inner) {
    if (&inner != &task) for_each_block(inner, [&](const Block&) { found = true; });
  });
  return found;
}

std::string name_of_stages(std::span<const Task> tasks) {
  std::vector<std::string> labels;
  for (const Task& task : tasks) {
    if (task.as<KernelTask>() != nullptr) labels.push_back(task.as<KernelTask>()->label);
  }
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
    choose(plan_.step, request_.outer == nullptr ? limits::coordinate : 1, "the step");
    const PlanOptions& options = request_.options;
    const int fewest_steps = memory_ == TileMemory::shared ? 3 : 2;
    if (options.tile_steps.value_or(1) >= fewest_steps && !steps_count_) refuse_option("tile_steps");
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
    const bool keeps_alone = in_time && memory_ == TileMemory::cache && in_time->schedule.scratch.empty();
    const std::size_t reasons = plan_.reasons.size();
    if (!in_time || keeps_alone) across_stages(block);
    if (keeps_alone) {
      in_time->alone = std::move(block);
      plan_.reasons.resize(reasons);  // a plan does not show those tiles
    }
    if (in_time) block = {Task{std::move(*in_time)}};
  }

  std::optional<Refusal> add(Chain& chain, const Task& task, bool repeats) const {
    const std::optional<Refusal> refusal = model_->refusal_to_add(chain, task, repeats);
    return refusal ? refusal : chain.add(task);
  }

  /// Asks the model, and makes room for what it proposes.
  OrRefusal<TiledTask> tiles_for(const Chain& chain, std::int64_t repetitions, const std::vector<int>& temporaries,
                                 const std::string& name) {
    OrRefusal<TileProposal> verdict = model_->propose(chain, repetitions, temporaries);
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
      note(*refusal, repetitions);
      return *refusal;
    }
    auto& [layout, gain] = std::get<TileProposal>(verdict);
    for (std::size_t number = 0; number < plan_.fields.size(); ++number) {
      Index& halo = plan_.fields[number].halo;
      std::ranges::transform(halo, layout.halos[number], halo.begin(), std::ranges::max);
    }
    const Schedule& schedule = layout.task.schedule;
    const Index& given = request_.options.tile_shape;
    steps_count_ = steps_count_ || repetitions > 1;
    shape_counts_ =
        shape_counts_ || (memory_ == TileMemory::device
                              ? given.size() > schedule.last_cut_axis() && given[schedule.last_cut_axis()] > 0
                              : given.size() == chain.rank() && (memory_ == TileMemory::cache || repetitions > 1));
    plan_.reasons.push_back(concat(name, gain));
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
    Chain chain(plan_);
    std::optional<Refusal> refusal;
    for (auto task = tasks.begin(); task != tasks.end() && !refusal; ++task) refusal = add(chain, **task, true);
    if (!refusal) refusal = chain.refusal_to_repeat();
    if (!refusal) {
      OrRefusal<TiledTask> tiles = tiles_for(chain, repetitions, liveness_.temporaries_within(block), name);
      if (auto* tiled = std::get_if<TiledTask>(&tiles)) return std::move(*tiled);
      refusal = std::get<Refusal>(tiles);
    }
    note(*refusal, repetitions);
    plan_.reasons.push_back(concat(name, " is not tiled in time: ", refusal->text()));
    return std::nullopt;
  }

  void across_stages(Block& block) {
    Block result;
    Chain chain(plan_);
    for (Task& task : block) {
      std::optional<Refusal> refusal = may_join_ ? add(chain, task, false) : Refusal{};
      if (!refusal) continue;
      if (may_join_ && model_->misses_tiles(chain) && task.as<KernelTask>() != nullptr)
        plan_.reasons.push_back(concat("no tile reaches on to ", task.as<KernelTask>()->label, ": ", refusal->text()));
      append_chains(std::exchange(chain, Chain(plan_)).tasks(), result);
      refusal = add(chain, task, false);
      if (!refusal || append_shifted_loop(task, result)) continue;
      const std::int64_t count = repetitions_of(task);
      for_each_block(task, [&](Block& inner) { choose(inner, count, concat("the loop of ", count, " iterations")); });
      append_untiled(std::move(task), *refusal, result);
    }
    append_chains(chain.tasks(), result);
    block = std::move(result);
  }

  void append_untiled(Task task, const Refusal& why, Block& block) {
    auto* kernel = task.as<KernelTask>();
    if (const auto line = kernel != nullptr ? model_->leave_out(*kernel, why) : std::nullopt)
      plan_.reasons.push_back(*line);
    block.push_back(std::move(task));
  }

  /// Covers the tasks, which are one legal chain, with the longest pieces that the model takes.
  void append_chains(std::span<const Task> tasks, Block& block) {
    bool is_explained = false;
    for (std::size_t length = tasks.size(); length > 0;) {
      const std::span piece = tasks.first(length);
      Chain chain(plan_);
      for (const Task& task : piece) chain.add(task);
      OrRefusal<TiledTask> tiles =
          chain.rank() == 0 ? Refusal{}
                            : tiles_for(chain, 1, liveness_.temporaries_within(piece), name_of_stages(piece));
      if (const auto* refusal = std::get_if<Refusal>(&tiles)) {
        const auto bulk_kernels = std::ranges::count_if(piece, is_bulk_kernel);
        if (bulk_kernels > 1 && model_->misses_tiles(chain) && !std::exchange(is_explained, true))
          plan_.reasons.push_back(concat(name_of_stages(piece), " does not run tile by tile: ", refusal->text()));
        if (const std::size_t next = chain.rank() == 0 ? 0 : model_->shorter(length); next > 0) {
          length = next;
          continue;
        }
        for (const Task& task : piece) append_untiled(task, *refusal, block);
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
    Chain chain(plan_);
    const auto joins = [&](const Task& member) { return !add(chain, member, false); };
    for (auto member = body.begin(); member != body.end(); ++member) {
      if (joins(*member)) continue;
      head_end = std::min(head_end, member);
      chain = Chain(plan_);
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
