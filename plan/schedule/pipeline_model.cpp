#include "weft/plan/schedule/pipeline_model.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "weft/ir/core/message.hpp"
#include "weft/plan/ranks/shares.hpp"
#include "weft/plan/schedule/pipeline_tiles.hpp"
#include "weft/plan/schedule/pipeline_time.hpp"
#include "weft/plan/tile_trials.hpp"

namespace weft::detail {
namespace {

/// Of the time of the single kernels. The estimate is rough, and each trial takes the compiler a while.
constexpr double most_time_of_a_pipeline = 0.9;
/// One without a halo is so like those kernels that the errors of the two estimates cancel.
constexpr double most_time_without_halo = 0.96;
/// HIP gives a kernel's parameters 4 KiB.
constexpr std::size_t most_pipeline_parameters = 256;
/// Of all steps, unless the user asks for more. Their code takes too long to compile, and too many registers.
constexpr std::int64_t most_repeated_tasks = 48;

bool is_bulk_stage(const Task& task) {
  const auto* kernel = task.as<KernelTask>();
  return kernel != nullptr && kernel->is_bulk() && kernel->function.body().reductions.empty();
}

/// Smaller grids fill no card with tiles, and lie in its cache.
bool fills_a_card(const Plan& plan, const Box& cells) {
  return cells.cells() / processes_of(plan.grid) >= (cells.rank() == 2 ? 1 << 20 : 1 << 21);
}

/// Boundaries at either end save nothing, and would make each tile hand on whole fields.
std::span<const Task> without_outer_boundaries(std::span<const Task> tasks) {
  while (!tasks.empty() && !is_bulk_stage(tasks.front())) tasks = tasks.subspan(1);
  while (!tasks.empty() && !is_bulk_stage(tasks.back())) tasks = tasks.first(tasks.size() - 1);
  return tasks;
}

bool has_large_field(const Plan& plan) {
  return std::ranges::any_of(plan.fields, [&](const FieldPlan& field) { return fills_a_card(plan, field.interior); });
}

std::size_t parameters_of(const Block& tasks, int steps) {
  std::set<int> fields;
  std::size_t symbols = 0;
  for_each_task<KernelTask>(tasks, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) fields.insert(access.field);
    for (const Input& input : task.function.body().inputs) {
      if (input.symbol) symbols += differs_by_step(*input.symbol, tasks) ? steps : 1;
    }
  });
  return 2 * fields.size() + symbols;
}

void check_gpu_tile(const Index& shape, const GpuProperties& card) {
  if (shape.size() != 2 && shape.size() != 3) return;
  const std::int64_t rows = shape.size() == 3 ? shape[1] : 1;
  if (shape[0] > 0 && rows > 0 && shape[0] * (rows / rows_per_thread(rows)) <= card.threads_per_block) return;
  fail("on a GPU, 'tile_shape' needs sizes for all axes but the last, which one block of ", card.threads_per_block,
       " threads with up to 4 rows each can take, but is ", shape);
}

/// Ghosts need no filling in an array that the kernel replaces, or that it leaves for the next step to overwrite.
void trim_opening(const Pipeline& line, Block& opening) {
  std::erase_if(opening, [&](const Task& task) {
    const int array = task.as<KernelTask>()->halo->field;
    const auto is_stored = [&](const Pipeline::Value& value) {
      return value.variable.field == array && !value.stored.empty();
    };
    return line.doubled.contains(array) ||
           (line.anchors.contains(array) && std::ranges::none_of(line.values, is_stored));
  });
}

/// A trial would report indices from data that it has stepped too often.
bool may_be_tried(const Block& body) {
  bool has_checks = false;
  for_each_task<KernelTask>(body, [&](const KernelTask& task) { has_checks |= !task.function.body().checks.empty(); });
  return !has_checks;
}

std::string describe_gain(const TiledTask& tiled, const Pipeline& line, const PipelineLayout& layout) {
  std::string text = tiled.schedule.steps() > 1 ? concat(" is fused in time: its arrays pass through memory once in ",
                                                         tiled.schedule.steps(), " steps")
                                                : concat(" is one kernel: its stages hand on their values in registers",
                                                         layout.planes.empty() ? "" : " and shared memory");
  if (const std::int64_t more = std::llround(100 * redundancy_of(layout, layout.margin) - 100); more > 0)
    text += concat("; ", more, "% more cells are computed");
  if (!line.doubled.empty()) text += concat("; the card holds ", line.doubled.size(), " of its arrays twice");
  return text;
}

Refusal too_costly(std::string_view option) {
  return {"its registers, its redundant halo and its arithmetic would cost more than the bytes that it saves",
          concat(quote(option), " fuses it all the same")};
}

double time_of_block(const Plan& plan, const Block& block, const GpuProperties& card) {
  double time = 0;
  for (const Task& task : block) {
    const auto* tiled = task.as<TiledTask>();
    if (tiled != nullptr && !tiled->schedule.is_independent()) {
      const auto line = std::get<Pipeline>(pipeline_of(plan, *tiled));
      time += time_as_pipeline(plan, line, *likely_layout(plan, line, card)) / tiled->schedule.steps();
      continue;
    }
    if (task.as<KernelTask>() != nullptr) time += time_as_kernels(plan, {task});
    const auto count = static_cast<double>(task.as<LoopTask>() != nullptr ? task.as<LoopTask>()->count : 1);
    for_each_block(task, [&](const Block& inner) { time += count * time_of_block(plan, inner, card); });
  }
  return time;
}

}  // namespace

GpuProperties card_of(const Machine& machine) {
  return machine.gpu.wavefront > 0 ? machine.gpu : usual_gpu_properties(usual_architecture(machine.target));
}

bool keeps_stage_from_pipelines(const Plan& plan) {
  bool found = false;
  for_each_task<KernelTask>(plan.step, [&](const KernelTask& task) {
    const Body& body = task.function.body();
    found = found || (!body.stores.empty() && !body.reductions.empty() && fills_a_card(plan, task.box));
  });
  return found;
}

double time_on_gpu(const Plan& plan, const Machine& machine) {
  return time_of_block(plan, plan.step, card_of(machine));
}

bool has_stages_at_both_ends(std::span<const Task> tasks) {
  return tasks.size() > 1 && is_bulk_stage(tasks.front()) && is_bulk_stage(tasks.back());
}

PipelineModel::PipelineModel(const Plan& plan, const PlanRequest& request, GpuProperties card)
    : plan_(plan),
      options_(request.options),
      card_(std::move(card)),
      liveness_(plan),
      joins_stages_(request.outer == nullptr && (!options_.tile_shape.empty() || has_large_field(plan))),
      has_room_(request.has_room) {
  check_gpu_tile(options_.tile_shape, card_);
}

OrRefusal<PipelineModel::Estimate> PipelineModel::estimate(const Chain& chain, int steps,
                                                           const std::vector<int>& temporaries) const {
  const Index& given = options_.tile_shape;
  if (parameters_of(chain.tasks(), steps) > most_pipeline_parameters)
    return Refusal{"one kernel would have too many parameters", "join fields into one with components"};
  if (!given.empty() && given.size() != chain.rank())
    return Refusal{"it has other axes than the grid", "leave out 'tile_shape'"};
  const Index order = plan_.axis_order_for(chain.rank());
  OrRefusal<TileLayout> verdict =
      lay_out(plan_, chain, {TileMemory::shared, {order.begin(), order.end()}, steps, temporaries});
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) return *refusal;
  TiledTask& tiled = std::get<TileLayout>(verdict).task;
  const OrRefusal<Pipeline> flow = pipeline_of(plan_, tiled);
  if (const auto* refusal = std::get_if<Refusal>(&flow)) return *refusal;
  const auto& line = std::get<Pipeline>(flow);
  const bool is_forced = !given.empty() || (steps > 1 && options_.tile_steps);
  if (!is_forced && !fills_a_card(plan_, line.domain))
    return Refusal{"it has too few cells", "'tile_steps' or 'tile_shape' fuses it all the same", true};
  if (!line.doubled.empty() && !has_room_) {
    return Refusal{concat("the card would hold ", quote(plan_.fields[*line.doubled.begin()].field.name()), " twice"),
                   "leave out 'device_memory_limit' and 'keep_on_device'"};
  }

  const std::optional<PipelineLayout> layout =
      given.empty() ? likely_layout(plan_, line, card_) : layout_in_tiles(plan_, line, given, card_);
  if (!is_forced && (!layout || may_spill(line, *layout, card_)))
    return too_costly(steps > 1 ? "tile_steps" : "tile_shape");
  if (!layout)
    return Refusal{"its redundant halo or its shared memory would not fit the tile", "give another 'tile_shape'"};
  const bool is_alone = plan_.grid.sharing() == nullptr;
  if (is_alone) trim_opening(line, tiled.opening);
  tiled.schedule.shape = layout->options.tile;
  tiled.schedule.is_given = !given.empty();
  tiled.alone = chain.tasks();
  const bool measures =
      options_.measure && has_room_ && given.empty() && fills_a_card(plan_, line.domain) && may_be_tried(tiled.body);
  // Ranks must agree in their exchanges, so one that gives up the kernel still computes its redundant halos.
  tiled.trials = std::make_shared<TileTrials>(
      tiled.schedule.size(),
      TileTrials::Limits{.extent = line.domain.shape(), .may_go_untiled = is_alone, .measures = measures});
  const double joined = time_as_pipeline(plan_, line, *layout) + time_as_kernels(plan_, tiled.opening);
  const double saved = time_as_kernels(plan_, tiled.body) - joined / steps;
  std::string gain = describe_gain(tiled, line, *layout);
  return Estimate{{std::get<TileLayout>(std::move(verdict)), std::move(gain), saved},
                  !line.doubled.empty(),
                  layout->is_pointwise()};
}

OrRefusal<TileProposal> PipelineModel::as_one(std::span<const Task> tasks) const {
  if (!has_stages_at_both_ends(tasks))
    return Refusal{"it does not start and end with a stage", "the stages within it may still become one kernel"};
  Chain chain(plan_, TileMemory::shared);
  for (const Task& task : tasks) {
    if (std::optional<Refusal> refusal = refusal_by_pipelines(task)) return *refusal;
    if (std::optional<Refusal> refusal = chain.add(task)) return *refusal;
  }
  OrRefusal<Estimate> verdict = estimate(chain, 1, liveness_.temporaries_within(tasks));
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) return *refusal;
  TileProposal& proposal = std::get<Estimate>(verdict).proposal;
  const double apart = time_as_kernels(plan_, chain.tasks());
  const double most_time = std::get<Estimate>(verdict).is_pointwise ? most_time_without_halo : most_time_of_a_pipeline;
  if (options_.tile_shape.empty() && proposal.saved_time < (1 - most_time) * apart) return too_costly("tile_shape");
  return std::move(proposal);
}

double PipelineModel::time_saved(std::span<const Task> tasks) const {
  tasks = without_outer_boundaries(tasks);
  if (tasks.empty() || tasks.front().outputs.empty()) return 0;
  const auto [known, is_new] = saved_.try_emplace({tasks.front().outputs.front(), tasks.size()}, 0);
  if (!is_new) return known->second;
  const OrRefusal<TileProposal> verdict = as_one(tasks);
  if (const auto* proposal = std::get_if<TileProposal>(&verdict)) known->second = proposal->saved_time;
  return known->second;
}

OrRefusal<TileProposal> PipelineModel::across_stages(std::span<const Task> tasks) const {
  OrRefusal<TileProposal> verdict = as_one(tasks);
  const auto* whole = std::get_if<TileProposal>(&verdict);
  for (std::size_t cut = 1; whole != nullptr && options_.tile_shape.empty() && cut < tasks.size(); ++cut) {
    if (time_saved(tasks.first(cut)) + time_saved(tasks.subspan(cut)) > whole->saved_time)
      return Refusal{"shorter chains save more", "'tile_shape' fuses it all the same"};
  }
  return verdict;
}

OrRefusal<TileProposal> PipelineModel::across_steps(const Chain& chain, std::int64_t repetitions,
                                                    const std::vector<int>& temporaries) const {
  const auto is_on_card = [](const Task& task) { return task.as<ScalarTask>() == nullptr; };
  const std::int64_t usual = std::min<std::int64_t>(
      chain.rank() == 3 ? 3 : 7, most_repeated_tasks / std::ranges::count_if(chain.tasks(), is_on_card));
  if (!options_.tile_steps && usual < 2) return too_costly("tile_steps");
  // The last step of a run goes alone, since it must also leave what the others have not stored.
  const auto most = static_cast<int>(std::min<std::int64_t>(options_.tile_steps.value_or(usual), repetitions - 1));
  Refusal refusal{"a time block takes two steps at least, and one more must follow", "run three or more in a row"};
  std::optional<Estimate> best;
  for (int steps = most; steps >= 2; --steps) {
    OrRefusal<Estimate> verdict = estimate(chain, steps, temporaries);
    auto* fewer = std::get_if<Estimate>(&verdict);
    if (fewer == nullptr) {
      refusal = std::get<Refusal>(verdict);
    } else if (!best || (best->needs_spares != fewer->needs_spares
                             ? best->needs_spares
                             : !options_.tile_steps && fewer->proposal.saved_time > best->proposal.saved_time)) {
      best = std::move(*fewer);
    }
  }
  if (!best) return refusal;
  const double apart = time_as_kernels(plan_, chain.tasks());
  const double otherwise = joins_stages_ ? time_saved(chain.tasks()) : 0;
  const bool pays = apart - best->proposal.saved_time < most_time_of_a_pipeline * (apart - otherwise);
  const bool is_forced = options_.tile_steps || (!options_.tile_shape.empty() && otherwise == 0);
  if (!pays && !is_forced) return too_costly("tile_steps");
  return std::move(best->proposal);
}

}  // namespace weft::detail
