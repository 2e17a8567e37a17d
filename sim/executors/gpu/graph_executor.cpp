// The host walks the tasks ahead of the card: it computes its scalars, takes the branches, trades arrays and checks the
// calls. All that this leaves is a list of launches, which a LaunchQueue replays as a graph when it recurs.
#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/sim/executors/gpu/executors.hpp"
#include "weft/sim/executors/gpu/pipeline_call.hpp"
#include "weft/sim/executors/gpu/queued_call.hpp"
#include "weft/sim/executors/gpu/shared_launch.hpp"
#include "weft/sim/executors/scalar_executor.hpp"
#include "weft/targets/gpu/print/joined_columns.hpp"

namespace weft::detail {
namespace {

/// Launches in a graph. About the usual number hide the cost of a replay, and more than the most are slow to build.
constexpr std::int64_t usual_graph_launches = 48;
constexpr std::int64_t most_graph_launches = 1024;
/// Swaps, rotations of three and spare memory come round in this many.
constexpr std::int64_t time_blocks_in_a_graph = 12;

/// What the blocks of a QueuedTask have in common.
struct QueuedCode {
  DeviceScalars scalars;
  SharedLaunchCode shared{};
  std::vector<CodeLister> fused{};  ///< of the tasks whose kernels become one
};

/// A block of a QueuedTask.
class QueuedBlock {
 public:
  QueuedBlock(const Block& block, Workspace& workspace, QueuedCode& code) : workspace_(workspace), code_(code) {
    const auto shares_launch = [](const Task& task) {
      return task.as<KernelTask>() != nullptr && task.as<KernelTask>()->shares_launch;
    };
    for (auto first = block.begin(); first != block.end();) {
      const auto end = std::find_if_not(first + 1, block.end(), shares_launch);
      if (end - first > 1) {
        add_call(std::make_shared<SharedLaunchCall>(std::span(first, end), workspace, code.scalars, code.shared));
      } else {
        add(*first);
      }
      first = end;
    }
  }

  QueuedBlock(const TiledTask& task, Workspace& workspace, QueuedCode& code) : workspace_(workspace), code_(code) {
    add_tiles(task);
  }

  /// Cuts the launches into batches that are likely to recur.
  void repeat(std::int64_t count, Clock clock, LaunchQueue& queue) {
    count = take_time_blocks(count, clock, queue);
    // Swaps, rotations of three and branches on the step's parity come round in six iterations.
    const std::int64_t each = std::max<std::int64_t>(launches_, 1);
    const std::int64_t batch =
        each * 6 > most_graph_launches ? 1 : 6 * std::max<std::int64_t>(usual_graph_launches / 6 / each, 1);
    for (std::int64_t done = 1; done <= count; ++done) {
      walk(queue, each > most_graph_launches ? Loops::by_themselves : Loops::unrolled);
      if (clock == Clock::advances) workspace_.symbols.set_step(workspace_.symbols.step() + 1);
      if (done % batch == 0 || done == count) queue.flush();
    }
  }

 private:
  enum class Loops : std::uint8_t { by_themselves, unrolled };
  using Member = std::function<void(LaunchQueue&, Loops)>;

  void walk(LaunchQueue& queue, Loops loops) const {
    for (const Member& member : members_) member(queue, loops);
  }

  /// Returns the repetitions that are left. The last goes alone, and so stores what the time blocks have left out.
  std::int64_t take_time_blocks(std::int64_t count, Clock clock, LaunchQueue& queue) const {
    for (std::int64_t done = 1; in_time_ && count > in_time_->steps() && in_time_->add_to(queue, clock); ++done) {
      count -= in_time_->steps();
      if (done % time_blocks_in_a_graph == 0) queue.flush();
    }
    return count;
  }

  void add_member(Member member, std::int64_t launches) {
    members_.push_back(std::move(member));
    launches_ = std::min(launches_ + launches, most_graph_launches + 1);
    open_group_.reset();
  }

  template <class Call>
  void add_call(const std::shared_ptr<Call>& call) {
    add_member([call](LaunchQueue& queue, Loops) { call->add_to(queue); }, 1);
  }

  void add_group(const KernelFunction* reducer) {
    const int group = code_.scalars.add_group(reducer);
    add_member([this, group](LaunchQueue& queue, Loops) { code_.scalars.queue_group(group, queue); }, 1);
    open_group_ = group;
  }

  void add(const Task& task) {
    if (const auto* kernel = task.as<KernelTask>()) {
      add_call(std::make_shared<QueuedCall>(*kernel, workspace_, code_.scalars));
      if (!kernel->function.body().reductions.empty()) add_group(&kernel->function);
    } else if (const auto* scalar = task.as<ScalarTask>()) {
      add_scalar(*scalar);
    } else if (const auto* loop = task.as<LoopTask>()) {
      add_loop(*loop);
    } else if (const auto* branch = task.as<BranchTask>()) {
      add_branch(*branch);
    } else if (const auto* tiled = task.as<TiledTask>()) {
      add_tiles(*tiled);
    } else {
      add_member([this, &task](LaunchQueue&, Loops) { workspace_.arrays.rotate(*task.as<RotateTask>()); }, 0);
    }
  }

  void add_scalar(const ScalarTask& task) {
    if (code_.scalars.word_of(task.symbol)) {
      if (!open_group_) add_group(nullptr);
      code_.scalars.add_to_group(*open_group_, task);
      return;
    }
    const auto scalar = std::make_shared<ScalarExecutor>(task, workspace_);
    add_member([scalar](LaunchQueue&, Loops) { scalar->run(); }, 0);
  }

  void add_loop(const LoopTask& task) {
    const auto body = std::make_shared<QueuedBlock>(task.body, workspace_, code_);
    const auto loop = [body, count = task.count](LaunchQueue& queue, Loops loops) {
      if (loops == Loops::by_themselves) {
        queue.flush();
        body->repeat(count, Clock::stands, queue);
        return;
      }
      for (std::int64_t left = body->take_time_blocks(count, Clock::stands, queue); left > 0; --left)
        body->walk(queue, loops);
    };
    add_member(loop, std::min(task.count, most_graph_launches + 1) * body->launches_);
  }

  void add_branch(const BranchTask& task) {
    const auto then = std::make_shared<QueuedBlock>(task.then, workspace_, code_);
    const auto otherwise = std::make_shared<QueuedBlock>(task.otherwise, workspace_, code_);
    const SymbolSlot* condition = &workspace_.symbols.slot(task.condition);
    const auto branch = [then, otherwise, condition](LaunchQueue& queue, Loops loops) {
      (condition->value->bits() != 0 ? then : otherwise)->walk(queue, loops);
    };
    add_member(branch, std::max(then->launches_, otherwise->launches_));
  }

  void add_tiles(const TiledTask& task) { task.schedule.is_independent() ? add_columns(task) : add_pipeline(task); }

  void add_columns(const TiledTask& task) {
    const FixedLaunches::Printer print = [&task](std::vector<FixedCall> calls, std::span<const int> arrays) {
      return print_joined_columns(std::move(calls), arrays, task.schedule.last_whole_axis(),
                                  static_cast<int>(task.schedule.shape[0]));
    };
    const auto call = std::make_shared<FixedLaunches>(task, workspace_, code_.scalars, std::vector{print});
    code_.fused.emplace_back(
        [call](CodeWanted& wanted) { std::ranges::move(call->jobs(0), std::back_inserter(wanted.jobs)); });
    const auto launch = [call](LaunchQueue& queue, Loops) {
      call->rehearse(Clock::stands);
      call->launch(queue);
    };
    add_member(launch, 1);
  }

  void add_pipeline(const TiledTask& task) {
    const auto walk_of = [&](const Block& block) -> PipelineCall::Walk {
      const auto inner = std::make_shared<QueuedBlock>(block, workspace_, code_);
      return [inner](LaunchQueue& queue) { inner->walk(queue, Loops::unrolled); };
    };
    const PipelineCall::Walk alone = walk_of(task.alone);
    const auto apart = [alone, steps = task.schedule.steps()](LaunchQueue& queue) {
      for (int step = 0; step < steps; ++step) alone(queue);
    };
    const auto call = std::make_shared<PipelineCall>(task, workspace_, code_.scalars, walk_of(task.opening), apart);
    code_.fused.emplace_back([call](CodeWanted& wanted) { call->list_code(wanted); });
    if (call->steps() > 1) in_time_ = call;
    const auto once = [call, alone](LaunchQueue& queue, Loops) {
      if (call->steps() > 1 || !call->add_to(queue)) alone(queue);
    };
    add_member(once, 1);
  }

  Workspace& workspace_;
  QueuedCode& code_;
  std::shared_ptr<PipelineCall> in_time_;  // which is all that the block has
  std::vector<Member> members_;
  std::optional<int> open_group_;  // of scalars on the device, if that is the last member
  std::int64_t launches_ = 0;      // about as many as one iteration has, with its loops unrolled
};

class GraphExecutor final : public Executor {
 public:
  /// `tasks` are the body of `task`, or one TiledTask.
  template <class Tasks>
  GraphExecutor(const QueuedTask& task, const Tasks& tasks, Workspace& workspace)
      : Executor(workspace),
        code_{DeviceScalars(task, workspace)},
        block_(tasks, workspace, code_),
        lister_(std::make_shared<CodeLister>([this](CodeWanted& wanted) { list_code(wanted); })),
        queue_(Gpu::of(workspace.arrays.placement().device), workspace.arrays.placement().stream) {
    workspace.executables.listers.emplace_back(lister_);
  }

  void run() override { repeat(1, Clock::stands); }

  void repeat(std::int64_t count, Clock clock) override {
    if (count == 0) return;
    code_.scalars.load();
    code_.shared.load(queue_.gpu());
    code_.scalars.upload();
    try {
      block_.repeat(count, clock, queue_);
    } catch (...) {
      queue_.flush();  // the host's state has got this far
      code_.scalars.download();
      throw;
    }
    if (!code_.scalars.download()) return;
    workspace().reports.throw_reported();
    ReportLog::of_gpu_calls().throw_reported();
  }

 private:
  void list_code(CodeWanted& wanted) {
    wanted.jobs.emplace_back([this] { code_.shared.load(queue_.gpu()); });
    for (const CodeLister& list : code_.fused) list(wanted);
    wanted.jobs.emplace_back([this] { code_.scalars.load(); });
  }

  QueuedCode code_;
  QueuedBlock block_;
  std::shared_ptr<CodeLister> lister_;
  LaunchQueue queue_;  // last, so that its graphs go before their kernels
};

}  // namespace

std::unique_ptr<Executor> make_graph_executor(const QueuedTask& task, Workspace& workspace) {
  return std::make_unique<GraphExecutor>(task, task.body, workspace);
}

std::unique_ptr<Executor> make_graph_executor(const TiledTask& task, Workspace& workspace) {
  return std::make_unique<GraphExecutor>(QueuedTask{}, task, workspace);
}

}  // namespace weft::detail
