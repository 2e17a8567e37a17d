#include "weft/sim/executors/step.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/sim/executors/kernel_step.hpp"
#include "weft/sim/executors/rank_step.hpp"
#include "weft/sim/executors/scalar_step.hpp"
#include "weft/sim/executors/steps.hpp"
#include "weft/sim/executors/tiled_step.hpp"
#include "weft/sim/executors/timed_step.hpp"

namespace weft::detail {
namespace {

class SequenceStep final : public Step {
 public:
  SequenceStep(std::vector<std::unique_ptr<Step>> steps, Workspace& workspace)
      : Step(workspace), steps_(std::move(steps)) {}

  void run() override {
    for (const auto& step : steps_) step->run();
  }

 private:
  std::vector<std::unique_ptr<Step>> steps_;
};

class RotateStep final : public Step {
 public:
  RotateStep(const RotateTask& task, Workspace& workspace) : Step(workspace), task_(task) {}
  void run() override { workspace().arrays.rotate(task_); }

 private:
  const RotateTask& task_;
};

class CallStep final : public Step {
 public:
  CallStep(const CallTask& task, Workspace& workspace) : Step(workspace), task_(task) {}

  void run() override {
    FieldArrays& arrays = workspace().arrays;
    workspace().wait_for_checks();
    arrays.release();
    for (const int field : task_.reads) arrays.go_home(field);
    for (const int field : task_.writes) arrays.go_home(field);
    workspace().call(task_);
    arrays.notice_changed_lists();
    arrays.acquire();
  }

 private:
  const CallTask& task_;
};

bool holds(const SymbolSlot& condition) { return condition.value->bits() != 0; }

class LoopStep final : public Step {
 public:
  LoopStep(const LoopTask& task, Workspace& workspace)
      : Step(workspace), task_(task), body_(make_step(task.body, workspace)) {}

  void run() override {
    if (!task_.until) {
      body_->repeat(task_.count, Clock::stands);
      return;
    }
    const SymbolSlot& done = workspace().symbols.slot(*task_.until);
    for (std::int64_t pass = 0; pass < task_.count; ++pass) {
      body_->run();
      if (holds(done)) return;
    }
    fail("the condition", task_.label, " of 'repeat_until' is still false at its cap of ", task_.count,
         " passes, in step ", workspace().symbols.step(), "; raise the cap, or find why the loop does not converge");
  }

 private:
  const LoopTask& task_;
  std::unique_ptr<Step> body_;
};

class BranchStep final : public Step {
 public:
  BranchStep(const BranchTask& task, Workspace& workspace)
      : Step(workspace),
        condition_(workspace.symbols.slot(task.condition)),
        then_(make_step(task.then, workspace)),
        otherwise_(make_step(task.otherwise, workspace)) {}

  void run() override { (holds(condition_) ? then_ : otherwise_)->run(); }

 private:
  const SymbolSlot& condition_;
  std::unique_ptr<Step> then_;
  std::unique_ptr<Step> otherwise_;
};

struct StepMaker {
  using Made = std::unique_ptr<Step>;
  Workspace& workspace;

  Made operator()(const KernelTask& task) const { return std::make_unique<KernelStep>(task, workspace); }
  Made operator()(const ScalarTask& task) const { return std::make_unique<ScalarStep>(task, workspace); }
  Made operator()(const RotateTask& task) const { return std::make_unique<RotateStep>(task, workspace); }
  Made operator()(const CallTask& task) const { return std::make_unique<CallStep>(task, workspace); }
  Made operator()(const LoopTask& task) const { return std::make_unique<LoopStep>(task, workspace); }
  Made operator()(const BranchTask& task) const { return std::make_unique<BranchStep>(task, workspace); }
  Made operator()(const QueuedTask& task) const {
    // Kernels within a graph cannot be timed one by one.
    return workspace.times != nullptr ? make_step(task.body, workspace) : make_queued_step(task, workspace);
  }
  Made operator()(const TiledTask& task) const {
    constexpr std::array makers{make_tiled_step, make_fused_step, make_column_step, make_streamed_step};
    return makers.at(task.on_gpu.index())(task, workspace);
  }
  Made operator()(const RankTask& task) const { return make_rank_step(task, workspace); }
};

}  // namespace

void Step::repeat(std::int64_t count, Clock clock) {
  SymbolValues& symbols = workspace_.symbols;
  for (std::int64_t done = 0; done < count; ++done) {
    run();
    if (clock == Clock::advances) symbols.set_step(symbols.step() + 1);
  }
}

std::unique_ptr<Step> make_step(const Block& block, Workspace& workspace) {
  std::vector<std::unique_ptr<Step>> steps;
  for (const Task& task : block) {
    std::unique_ptr<Step>& step = steps.emplace_back(std::visit(StepMaker{workspace}, task.action));
    if (workspace.times != nullptr) step = timed_step(std::move(step), (*workspace.times)[&task], workspace);
  }
  if (steps.size() == 1) return std::move(steps.front());
  return std::make_unique<SequenceStep>(std::move(steps), workspace);
}

}  // namespace weft::detail
