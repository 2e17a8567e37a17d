#include "weft/plan/make_plan.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/physical/locate.hpp"
#include "weft/plan/graph/step_graph.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"
#include "weft/plan/optimize/passes.hpp"
#include "weft/plan/ranks/choose_split.hpp"
#include "weft/plan/ranks/share_plan.hpp"
#include "weft/plan/reference/passes.hpp"
#include "weft/plan/schedule/choose_schedules.hpp"
#include "weft/plan/schedule/pipeline_model.hpp"
#include "weft/plan/schedule/queue_tasks.hpp"
#include "weft/plan/schedule/share_launches.hpp"
#include "weft/plan/schedule/tile_shape.hpp"
#include "weft/plan/stage_names.hpp"
#include "weft/plan/working_copies.hpp"

namespace weft::detail {
namespace {

bool has_gpu_passes(const PlanRequest& request) {
  return request.runs_own_code && request.machine.target != Target::Cpu;
}

std::optional<TileMemory> memory_for_tiles(const PlanRequest& request) {
  if (request.streaming) return TileMemory::device;
  if (!request.options.optimize || !request.options.tile) return std::nullopt;
  if (request.runs_tiles()) return TileMemory::cache;
  return has_gpu_passes(request) ? std::optional(TileMemory::shared) : std::nullopt;
}

bool shapes_tiles(const PlanOptions& options) { return options.tile_steps || !options.tile_shape.empty(); }

void check_plan_options(const PlanRequest& request) {
  const PlanOptions& options = request.options;
  if (shapes_tiles(options) && !(options.optimize && options.tile)) {
    fail("'tile_steps' and 'tile_shape' need 'optimize' and 'tile' to be on");
  }
  if (options.tile_steps && (*options.tile_steps < 1 || *options.tile_steps > most_tile_steps)) {
    fail("'tile_steps' must lie between 1 and ", most_tile_steps, ", but is ", *options.tile_steps);
  }
  if (!options.tile_shape.empty() &&
      (options.tile_shape.size() != request.grid.rank() || std::ranges::min(options.tile_shape) < 0 ||
       std::ranges::max(options.tile_shape) == 0 || std::ranges::max(options.tile_shape) > limits::coordinate)) {
    fail("'tile_shape' needs one size for each of the grid's ", request.grid.rank(),
         " axes, none negative and not all 0, but is ", options.tile_shape);
  }
  if (shapes_tiles(options) && !request.runs_tiles() && !has_gpu_passes(request)) {
    fail("'tile_steps' and 'tile_shape' need compiled code, and on a GPU Weft's own Executables");
  }
}

PlanRequest in_cells(PlanRequest request) {
  std::vector<Field> with_fixed_ghosts;
  with_fixed_ghosts.reserve(request.arrays.size());
  for (const GivenArray& array : request.arrays) with_fixed_ghosts.push_back(array.field);
  if (request.outer != nullptr) {
    request.periodicity = request.outer->periodicity;
    for (const FieldPlan& field : request.outer->fields) with_fixed_ghosts.push_back(field.field);
  }
  request.periodicity.add(request.program, request.grid, with_fixed_ghosts);
  request.program = locate(request.program, request.grid, request.periodicity);
  return request;
}

/// The plan of the whole grid, which is the same on all processes. Fusion comes before the tiles are known, so it is
/// told whether to count on them: on windows for a CPU, and on pipelines for a GPU.
Plan run_passes(const PlanRequest& request, bool counts_on_tiles) {
  Plan plan = lower_program(request);
  check_temporaries(plan);
  list_symbols(plan);
  name_stages(plan);

  plan.streams = request.streaming.has_value();
  plan.step = plan.reference;
  if (request.options.optimize) {
    connect(plan);
    drop_dead_stores(plan);
    verify(plan, "dropping dead stores");
    const double cached = request.runs_tiles() ? cached_bytes(request) : 0;
    const WindowModel windows(request, cached, counts_on_tiles && request.runs_tiles());
    store_recurring_values(plan, windows);
    connect(plan);
    fuse_stages(plan, cached, windows, counts_on_tiles && !request.runs_tiles());
    verify(plan, "fusion");
    partition_loops(plan);
    connect(plan);
  }
  // It decides the pieces of products, so it is taken before tiles, which follow the threads.
  plan.usual_cell_work = mean_cell_work(plan);
  if (request.grid.sharing() != nullptr) choose_split(plan, request);
  if (const std::optional<TileMemory> memory = memory_for_tiles(request)) {
    connect(plan);
    choose_schedules(plan, request, *memory);
    connect(plan);
    verify(plan, "scheduling");
    if (!shapes_tiles(request.options)) price_working_copies(plan);
  }
  return plan;
}

std::set<std::string> stored_temporaries(const Plan& plan) {
  std::set<std::string> names;
  for_each_task<KernelTask>(plan.step, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      if (plan.fields[access.field].is_transient()) names.insert(plan.fields[access.field].field.name());
    }
  });
  return names;
}

bool exceeds_caches(const Plan& plan, const PlanRequest& request) {
  double bytes = 0;
  for (const FieldPlan& field : plan.fields) bytes += field.holds_frames ? 0 : field.bytes();
  return bytes > cached_bytes(request);
}

/// Values are stored for the sake of windows before their tiles are known, which may be poor or refused.
Plan plan_for_windows(const PlanRequest& request) {
  Plan plan = run_passes(request, true);
  const std::set<std::string> stored = stored_temporaries(plan);
  if (shapes_tiles(request.options) || stored.empty() || !exceeds_caches(plan, request)) return plan;
  Plan cautious = run_passes(request, false);
  const WindowModel model(request, 0, true);
  const bool is_cautious_better =
      !std::ranges::includes(stored_temporaries(cautious), stored) &&
      model.time_of(cautious, cautious.step) <
          least_gain_from_windows(request.machine.cpu.threads) * model.time_of(plan, plan.step);
  return std::move(is_cautious_better ? cautious : plan);
}

/// A stage that a reduction is fused with is lost to the pipelines of its step, which may have saved more.
Plan plan_for_pipelines(const PlanRequest& request) {
  if (!request.options.tile_shape.empty()) return run_passes(request, true);
  Plan plan = run_passes(request, false);
  if (request.outer != nullptr || !keeps_stage_from_pipelines(plan)) return plan;
  Plan apart = run_passes(request, true);
  return std::move(time_on_gpu(apart, request.machine) < time_on_gpu(plan, request.machine) ? apart : plan);
}

Plan plan_of_whole_grid(const PlanRequest& request) {
  const std::optional<TileMemory> memory = memory_for_tiles(request);
  if (memory == TileMemory::shared) return plan_for_pipelines(request);
  return memory == TileMemory::cache && request.addresses_rings ? plan_for_windows(request)
                                                                : run_passes(request, false);
}

}  // namespace

Plan make_plan(const PlanRequest& given) {
  const bool is_shared = given.grid.sharing() != nullptr;
  const PlanRequest request = is_shared ? with_whole_arrays(in_cells(given)) : in_cells(given);
  check_plan_options(request);
  Plan plan = plan_of_whole_grid(request);
  if (is_shared) share_plan(plan);
  connect(plan);
  // Late, because sharing an array would look like a dependence to the other passes.
  place_temporaries(plan, request.options.optimize);
  if (has_gpu_passes(request) && !is_shared && !request.streaming && request.options.optimize) {
    queue_tasks(plan, request);
    share_launches(plan, request);
  }
  return plan;
}

}  // namespace weft::detail
