#include "weft/sim/executors/executor.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/sim/executors/copying_executor.hpp"
#include "weft/sim/executors/cpu/measured_tiles.hpp"
#include "weft/sim/executors/cpu/tile_executor.hpp"
#include "weft/sim/executors/gpu/executors.hpp"
#include "weft/sim/executors/kernel_executor.hpp"
#include "weft/sim/executors/ranks/exchange_executor.hpp"
#include "weft/sim/executors/scalar_executor.hpp"
#include "weft/sim/executors/timed_executor.hpp"

namespace weft::detail {
namespace {

class SequenceExecutor final : public Executor {
 public:
  SequenceExecutor(std::vector<std::unique_ptr<Executor>> steps, Workspace& workspace)
      : Executor(workspace), steps_(std::move(steps)) {}

  void run() override {
    for (const auto& step : steps_) step->run();
  }

  void compile() override {
    for (const auto& step : steps_) step->compile();
  }

 private:
  std::vector<std::unique_ptr<Executor>> steps_;
};

class RotateExecutor final : public Executor {
 public:
  RotateExecutor(const RotateTask& task, Workspace& workspace) : Executor(workspace), task_(task) {}
  void run() override { workspace().arrays.rotate(task_); }

 private:
  const RotateTask& task_;
};

class CallExecutor final : public Executor {
 public:
  CallExecutor(const CallTask& task, Workspace& workspace) : Executor(workspace), task_(task) {}

  void run() override {
    FieldArrays& arrays = workspace().arrays;
    workspace().wait_for_checks();
    workspace().stop_if_not_finite();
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

class LoopExecutor final : public Executor {
 public:
  LoopExecutor(const LoopTask& task, Workspace& workspace)
      : Executor(workspace), task_(task), body_(make_executor(task.body, workspace)) {}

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

  void compile() override { body_->compile(); }

 private:
  const LoopTask& task_;
  std::unique_ptr<Executor> body_;
};

class BranchExecutor final : public Executor {
 public:
  BranchExecutor(const BranchTask& task, Workspace& workspace)
      : Executor(workspace),
        condition_(workspace.symbols.slot(task.condition)),
        then_(make_executor(task.then, workspace)),
        otherwise_(make_executor(task.otherwise, workspace)) {}

  void run() override { (holds(condition_) ? then_ : otherwise_)->run(); }

  void compile() override {
    then_->compile();
    otherwise_->compile();
  }

 private:
  const SymbolSlot& condition_;
  std::unique_ptr<Executor> then_;
  std::unique_ptr<Executor> otherwise_;
};

struct ExecutorMaker {
  using Made = std::unique_ptr<Executor>;
  Workspace& workspace;

  Made operator()(const KernelTask& task) const { return std::make_unique<KernelExecutor>(task, workspace); }
  Made operator()(const ScalarTask& task) const { return std::make_unique<ScalarExecutor>(task, workspace); }
  Made operator()(const RotateTask& task) const { return std::make_unique<RotateExecutor>(task, workspace); }
  Made operator()(const CallTask& task) const { return std::make_unique<CallExecutor>(task, workspace); }
  Made operator()(const LoopTask& task) const { return std::make_unique<LoopExecutor>(task, workspace); }
  Made operator()(const BranchTask& task) const { return std::make_unique<BranchExecutor>(task, workspace); }
  Made operator()(const QueuedTask& task) const {
    // Kernels within a graph cannot be timed one by one.
    return workspace.times != nullptr ? make_executor(task.body, workspace) : make_graph_executor(task, workspace);
  }
  Made operator()(const TiledTask& task) const {
    if (workspace.times != nullptr && task.is_set_aside()) return make_executor(task.alone, workspace);
    const Schedule& schedule = task.schedule;
    const auto make_tiles = [&task, &space = workspace] {
      return task.trials ? make_measured_executor(task, space) : make_tile_executor(task, task.schedule.size(), space);
    };
    if (!task.copies.fields.empty()) return make_copying_executor(task, workspace, make_tiles);
    if (schedule.memory == TileMemory::cache) return make_tiles();
    if (schedule.memory == TileMemory::device) return make_stream_executor(task, workspace);
    return schedule.is_independent() ? make_graph_executor(task, workspace) : make_pipeline_executor(task, workspace);
  }
  Made operator()(const RankTask& task) const { return make_exchange_executor(task, workspace); }
};

}  // namespace

void Workspace::stop_if_not_finite() {
  if (!plan.checks_finite || plan.grid.sharing() != nullptr) return;
  if (const std::optional<NotFinite> first = reports.take_first_not_finite()) throw NotFinite(*first);
}

void Executor::repeat(std::int64_t count, Clock clock) {
  SymbolValues& symbols = workspace_.symbols;
  for (std::int64_t done = 0; done < count; ++done) {
    run();
    if (clock == Clock::advances) workspace_.stop_if_not_finite();
    if (clock == Clock::advances) symbols.set_step(symbols.step() + 1);
  }
}

void try_to_compile(const std::function<void()>& prepare_call) {
  try {
    prepare_call();
  } catch (const Error&) {
    return;
  }
}

std::unique_ptr<Executor> make_executor(const Block& block, Workspace& workspace) {
  std::vector<std::unique_ptr<Executor>> steps;
  for (auto next = block.begin(); next != block.end();) {
    const Task& task = *next++;
    const bool takes_next = next != block.end() && are_whole_exchange(task, *next);
    if (takes_next) ++next;
    std::unique_ptr<Executor>& step =
        steps.emplace_back(takes_next ? make_whole_exchange_executor(*task.as<RankTask>(), workspace)
                                      : std::visit(ExecutorMaker{workspace}, task.action));
    if (workspace.times != nullptr) step = timed_executor(std::move(step), (*workspace.times)[&task], workspace);
  }
  if (steps.size() == 1) return std::move(steps.front());
  return std::make_unique<SequenceExecutor>(std::move(steps), workspace);
}

}  // namespace weft::detail
