// Ranks exchange one deep halo, and then each takes the steps as one kernel if it can. One that cannot runs the same
// cells kernel by kernel, so ranks need not agree on it, and no trial sends a message.
#include <map>
#include <memory>

#include "weft/sim/executors/gpu/executors.hpp"
#include "weft/sim/executors/gpu/pipeline_call.hpp"
#include "weft/sim/executors/kernel_executor.hpp"
#include "weft/sim/executors/scalar_executor.hpp"

namespace weft::detail {
namespace {

class PipelineExecutor final : public Executor {
 public:
  PipelineExecutor(const TiledTask& task, Workspace& workspace)
      : Executor(workspace),
        task_(task),
        opening_(make_executor(task.opening, workspace)),
        alone_(make_executor(task.alone, workspace)),
        scalars_(QueuedTask{}, workspace),
        call_(
            task, workspace, scalars_, [](LaunchQueue&) {}, [this](LaunchQueue&) { run_apart(Clock::stands); }),
        lister_(std::make_shared<CodeLister>([this](CodeWanted& wanted) { call_.list_code(wanted); })),
        queue_(Gpu::of(workspace.arrays.placement().device), workspace.arrays.placement().stream) {
    workspace.executables.listers.emplace_back(lister_);
  }

  void run() override { repeat(1, Clock::stands); }

  /// The last of several steps goes alone, and so stores what the time blocks have left out.
  void repeat(std::int64_t count, Clock clock) override {
    const int steps = call_.steps();
    for (; count > (steps > 1 ? steps : 0); count -= steps) {
      opening_->run();
      call_.add_to(queue_, clock) ? queue_.flush_once() : run_apart(clock);
      if (clock == Clock::advances) workspace().stop_if_not_finite();
    }
    alone_->repeat(count, clock);
  }

 private:
  void run_apart(Clock clock) {
    if (workspace().plan.grid.sharing() == nullptr) {
      alone_->repeat(call_.steps(), clock);
      return;
    }
    SymbolValues& symbols = workspace().symbols;
    for (const auto& step : task_.schedule.parts) {
      for (std::size_t link = 0; link < step.size(); ++link) {
        const Task& task = task_.body[link];
        if (const auto* scalar = task.as<ScalarTask>()) ScalarExecutor(*scalar, workspace()).run();
        if (const auto* swap = task.as<RotateTask>()) workspace().arrays.rotate(*swap);
        for (const TilePart& part : step[link])
          parts_.try_emplace(&part, *task.as<KernelTask>(), workspace(), &part).first->second.run();
      }
      if (clock == Clock::advances) symbols.set_step(symbols.step() + 1);
    }
  }

  const TiledTask& task_;
  std::unique_ptr<Executor> opening_;
  std::unique_ptr<Executor> alone_;
  std::map<const TilePart*, KernelExecutor> parts_;
  DeviceScalars scalars_;
  PipelineCall call_;
  std::shared_ptr<CodeLister> lister_;
  LaunchQueue queue_;
};

}  // namespace

std::unique_ptr<Executor> make_pipeline_executor(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<PipelineExecutor>(task, workspace);
}

}  // namespace weft::detail
