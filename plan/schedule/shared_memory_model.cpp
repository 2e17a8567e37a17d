// Tiles for a block of GPU threads: a pipeline of several stages or steps, or the sweeps of a column one after another,
// with their temporaries in shared memory.
#include <algorithm>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/schedule/pipeline.hpp"
#include "weft/plan/schedule/pipeline_model.hpp"
#include "weft/plan/schedule/tile_model.hpp"

namespace weft::detail {
namespace {

/// Of a multiprocessor, with either vendor. Each needs a wavefront of its own to be busy.
constexpr std::int64_t simd_units = 4;
constexpr std::size_t most_column_kernels = 16;
constexpr std::size_t most_pipelined_tasks = 64;

/// A sweep along the axis, or a layer at which one starts. A stage of many layers wants more threads than columns.
bool suits_columns(const Task& member, const Box& columns, int axis) {
  if (member.as<KernelTask>() == nullptr) return false;
  const KernelTask& task = *member.as<KernelTask>();
  if (!task.dense || task.box.rank() <= axis || task.box.rank() > 3 || columns.rank() != task.box.rank()) return false;
  const Body& body = task.function.body();
  const bool is_thin = body.ordered_axes == 0 && task.box.extent(axis) <= 2;
  return task.role == Role::stage && !task.box.empty() && body.reductions.empty() && body.tables.empty() &&
         (is_thin || body.ordered_axes == with_axis(axis)) &&
         with_range(task.box, axis, 0, 1) == with_range(columns, axis, 0, 1);
}

bool suits_pipelines(const Chain& chain) {
  return std::ranges::none_of(chain.tasks(), [](const Task& task) { return refusal_by_pipelines(task).has_value(); });
}

/// The symbols that reductions give, and all that is computed from them. A card keeps those to itself.
std::set<const void*> reduced_symbols(const Plan& plan) {
  std::set<const void*> symbols;
  for_each_task<KernelTask>(plan.step, [&](const KernelTask& task) {
    for (const Reduction& reduction : task.function.body().reductions) {
      if (reduction.symbol) symbols.insert(reduction.symbol->identity());
    }
  });
  const auto is_reduced = [&](const Input& input) {
    return input.symbol && symbols.contains(input.symbol->identity());
  };
  for (std::size_t known = 0; known < symbols.size();) {
    known = symbols.size();
    for_each_task<ScalarTask>(plan.step, [&](const ScalarTask& task) {
      if (std::ranges::any_of(task.function.body().inputs, is_reduced)) symbols.insert(task.symbol.identity());
    });
  }
  return symbols;
}

/// Whether a rank has the same columns of each kernel, and needs nothing that the kernels write of other ranks.
bool keeps_columns_together(const Plan& plan, const Chain& chain, int axis) {
  std::set<int> written;
  for_each_task<KernelTask>(chain.tasks(), [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      if (access.writes()) written.insert(access.field);
    }
  });
  const auto stays = [&](const FieldAccess& access) {
    if (!written.contains(access.field)) return true;
    const FieldPlan& field = plan.fields[access.field];
    const auto is_like_grid = [](const std::optional<Cuts>& cuts) {
      return cuts && cuts->scale == cuts->divisor && cuts->offset == 0;
    };
    return field.rank() == chain.rank() && access.offset &&
           *access.offset == on_axis(field.rank(), axis, (*access.offset)[axis]) &&
           std::ranges::all_of(std::span(field.cuts).first(field.rank()), is_like_grid);
  };
  return std::ranges::all_of(
      chain.tasks(), [&](const Task& task) { return std::ranges::all_of(task.as<KernelTask>()->accesses, stays); });
}

class SharedMemoryModel final : public TileModel {
 public:
  SharedMemoryModel(const Plan& plan, const PlanRequest& request)
      : TileModel(plan, request),
        card_(card_of(request.machine)),
        pipelines_(plan, request, card_),
        reduced_(reduced_symbols(plan)) {}

  [[nodiscard]] std::optional<Refusal> refusal_to_add(const Chain& chain, const Task& task,
                                                      bool repeats) const override {
    if (repeats) return refusal_by_pipelines(task, true);
    // The host would have to wait for it in each step.
    if (const auto* scalar = task.as<ScalarTask>(); scalar != nullptr && reduced_.contains(scalar->symbol.identity()))
      return Refusal{"a scalar between them follows from a reduction", "set it before the first of the stages"};
    const auto* kernel = task.as<KernelTask>();
    // Threads lie along axis 0.
    for (const int axis : kernel != nullptr ? std::vector{1, 2} : std::vector<int>()) {
      const auto suits = [&](const Task& member) { return suits_columns(member, kernel->box, axis); };
      if (suits(task) && std::ranges::all_of(chain.tasks(), suits)) return std::nullopt;
    }
    if (pipelines_.joins_stages() && chain.tasks().size() < most_pipelined_tasks && suits_pipelines(chain) &&
        !may_start_columns(task)) {
      return refusal_by_pipelines(task);
    }
    return Refusal{"it is no plain sweep along y or z over the same columns", "only those become one kernel"};
  }

  [[nodiscard]] bool misses_tiles(const Chain& chain) const override {
    return chain.has_sweep() ||
           (pipelines_.joins_stages() && suits_pipelines(chain) && has_stages_at_both_ends(chain.tasks()));
  }
  [[nodiscard]] std::size_t shorter(std::size_t tasks) const override {
    return std::min(tasks - 1, pipelines_.joins_stages() ? most_pipelined_tasks : most_column_kernels);
  }

  [[nodiscard]] OrRefusal<TileProposal> propose(const Chain& chain, std::int64_t repetitions,
                                                const std::vector<int>& temporaries) const override {
    if (repetitions == 1 && !(pipelines_.joins_stages() && suits_pipelines(chain)))
      return joined_columns(chain, temporaries);
    if (const std::optional<Refusal> refusal = refusal_by_overrides()) return *refusal;
    return repetitions > 1 ? pipelines_.across_steps(chain, repetitions, temporaries)
                           : pipelines_.across_stages(chain.tasks());
  }

 private:
  /// A layer of a temporary may be where a sweep starts, and must then stay with that.
  [[nodiscard]] bool may_start_columns(const Task& task) const {
    const auto* kernel = task.as<KernelTask>();
    const auto stores_temporary = [&](const FieldAccess& access) {
      return access.writes() && plan.fields[access.field].is_temporary();
    };
    return kernel != nullptr && (suits_columns(task, kernel->box, 1) || suits_columns(task, kernel->box, 2)) &&
           std::ranges::any_of(kernel->accesses, stores_temporary);
  }

  /// A kernel of several stages or steps lays out its own threads.
  [[nodiscard]] std::optional<Refusal> refusal_by_overrides() const {
    const std::optional<GpuOptimConfig>& given = options.gpu_optim;
    if (is_forced() || !given || (given->block.empty() && given->cells_per_thread.empty() && !given->march))
      return std::nullopt;
    return Refusal{"'gpu_optim' says how the threads of every kernel lie",
                   "leave out its 'block', 'cells_per_thread' and 'march'"};
  }

  [[nodiscard]] OrRefusal<TileProposal> joined_columns(const Chain& chain, const std::vector<int>& temporaries) const {
    if (!chain.has_sweep() || temporaries.empty() || chain.tasks().size() > most_column_kernels)
      return Refusal{"its sweeps have no temporaries of their own", "declare what lies between them as temporaries"};
    const int axis = chain.is_swept(1) ? 1 : 2;
    if (plan.grid.sharing() != nullptr && !keeps_columns_together(plan, chain, axis))
      return Refusal{"a rank would need what others write", "store at the cell, into fields on the grid", true};
    std::int64_t bytes = 0;
    for (const int number : temporaries) {
      const FieldPlan& field = plan.fields[number];
      bytes += field.rank() <= axis ? card_.shared_bytes_per_block
                                    : grown(field.interior, field.halo).extent(axis) * field.components() *
                                          std::max(size_of(field.dtype), 4);
    }
    const std::int64_t most_bytes =
        std::min(card_.shared_bytes_per_block, card_.shared_bytes_per_multiprocessor / simd_units) / card_.wavefront;
    if (bytes > most_bytes) {
      return Refusal{concat("its temporaries take ", bytes, " bytes for each column"),
                     concat("shared memory holds ", most_bytes)};
    }
    if (const std::optional<Refusal> refusal = refusal_by_overrides()) return *refusal;
    std::vector axes{0};
    if (chain.rank() == 3) axes.push_back(3 - axis);
    OrRefusal<TileLayout> verdict = lay_out(plan, chain, {TileMemory::shared, axes, 1, temporaries});
    if (const auto* refusal = std::get_if<Refusal>(&verdict)) return *refusal;
    Index& shape = std::get<TileLayout>(verdict).task.schedule.shape = Index::filled(chain.rank(), 1);
    shape[0] = card_.wavefront;
    shape[axis] = 0;
    return TileProposal{
        std::get<TileLayout>(std::move(verdict)),
        concat(" is one kernel: its ", chain.tasks().size(), " kernels run column by column, and their temporaries, ",
               bytes, " bytes for each, stay in shared memory")};
  }

  GpuProperties card_;
  PipelineModel pipelines_;
  std::set<const void*> reduced_;
};

}  // namespace

std::unique_ptr<TileModel> shared_memory_model(const Plan& plan, const PlanRequest& request) {
  return std::make_unique<SharedMemoryModel>(plan, request);
}

}  // namespace weft::detail
