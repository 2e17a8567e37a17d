// The TiledTasks that run as one kernel.
#include "weft/sim/executors/gpu/executors.hpp"
#include "weft/sim/executors/gpu/fixed_launches.hpp"
#include "weft/targets/gpu/print/fused_steps.hpp"
#include "weft/targets/gpu/print/joined_columns.hpp"

namespace weft::detail {
namespace {

std::vector<const KernelTask*> stages_in(const Block& block) {
  std::vector<const KernelTask*> stages;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    if (task.role == Role::stage) stages.push_back(&task);
  });
  return stages;
}

class FusedExecutor final : public Executor {
 public:
  FusedExecutor(const TiledTask& task, Workspace& workspace)
      : Executor(workspace),
        task_(task),
        alone_(make_executor(task.body, workspace)),
        launches_(stages_in(task.body), workspace,
                  [this](const std::vector<FixedCall>& calls, std::span<const int>) { return print(calls.front()); }) {}

  void run() override { alone_->run(); }

  /// A time block leaves the arrays that it read as they were. The last step goes alone, and so makes them what they
  /// must be.
  void repeat(std::int64_t count, Clock clock) override {
    const std::int64_t tick = clock == Clock::advances ? 1 : 0;
    SymbolValues& symbols = workspace().symbols;
    for (; count > task_.schedule.steps() && launches_.enqueue(tick); count -= task_.schedule.steps()) {
      for_each_task<RotateTask>(task_.body, [&](const RotateTask& swap) { workspace().arrays.rotate(swap); });
      symbols.set_step(symbols.step() + tick * task_.schedule.steps());
    }
    alone_->repeat(count, clock);
  }

 private:
  [[nodiscard]] std::optional<FixedKernel> print(const FixedCall& call) const {
    const auto fused = std::get<SteppedStencil>(stepped_stencil(workspace().plan, task_.body));
    if (!can_fuse_steps(call, fused)) return std::nullopt;
    const Gpu& gpu = Gpu::of(workspace().arrays.placement().device);
    return print_fused_steps(call, fused, task_.schedule, gpu.properties().multiprocessors);
  }

  const TiledTask& task_;
  std::unique_ptr<Executor> alone_;
  FixedLaunches launches_;
};

class ColumnExecutor final : public Executor {
 public:
  ColumnExecutor(const TiledTask& task, Workspace& workspace)
      : Executor(workspace),
        launches_(stages_in(task.body), workspace, [&task](std::vector<FixedCall> calls, std::span<const int> arrays) {
          return print_joined_columns(std::move(calls), arrays, task.schedule.last_whole_axis(),
                                      static_cast<int>(task.schedule.shape[0]));
        }) {}

  void run() override { launches_.enqueue(0); }

 private:
  FixedLaunches launches_;
};

}  // namespace

std::unique_ptr<Executor> make_fused_executor(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<FusedExecutor>(task, workspace);
}

std::unique_ptr<Executor> make_column_executor(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<ColumnExecutor>(task, workspace);
}

}  // namespace weft::detail
