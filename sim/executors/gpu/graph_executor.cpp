// A batch of iterations is launched plainly the first time that it meets its arrays and symbols, which checks and
// compiles what it needs. The second time it is captured as a graph, and from then on replayed.
#include <algorithm>
#include <set>

#include "weft/sim/executors/gpu/executors.hpp"
#include "weft/sim/executors/gpu/queued_call.hpp"

namespace weft::detail {
namespace {

/// Tasks in a graph. Fewer gain nothing, about the usual number hide the cost of a replay, and more are slow to build.
constexpr std::int64_t least_graph_tasks = 3;
constexpr std::int64_t usual_graph_tasks = 48;
constexpr std::int64_t most_graph_tasks = 1024;

/// A block of a QueuedTask.
class QueuedBlock {
 public:
  QueuedBlock(const Block& block, Workspace& workspace, DeviceScalars& scalars)
      : workspace_(workspace), scalars_(scalars) {
    for (const Task& task : block) add(task);
    for_each_task<KernelTask>(block, [&](const KernelTask& task) {
      for (const FieldAccess& access : task.accesses) fields_.insert(access.field);
    });
    for_each_task<RotateTask>(block,
                              [&](const RotateTask& task) { fields_.insert(task.fields.begin(), task.fields.end()); });
  }

  void repeat(std::int64_t count, Clock clock) {
    const Placement& placement = workspace_.arrays.placement();
    const Gpu& gpu = Gpu::of(placement.device);
    // Swaps and rotations of three come round in six iterations, so that the next batch is the same.
    const std::int64_t batch =
        tasks_ * 6 > most_graph_tasks ? 1 : 6 * std::max<std::int64_t>(usual_graph_tasks / 6 / tasks_, 1);
    while (count > 0) {
      const std::int64_t iterations = std::min(count, batch);
      count -= iterations;
      Batch* known = find_batch(iterations, clock);
      if (known == nullptr || !known->has_run) {
        enqueue(iterations, clock, placement.stream, Loops::by_themselves);
        if (known != nullptr) known->has_run = true;
        continue;
      }
      if (known->graph) {
        follow(iterations, clock);
      } else {
        known->graph = gpu.capture([&](void* stream) { enqueue(iterations, clock, stream, Loops::unrolled); });
      }
      gpu.replay(known->graph, placement.stream);
    }
  }

 private:
  enum class Loops : std::uint8_t { by_themselves, unrolled };

  /// A kernel and the scalars that follow it, or scalars alone, or a rotation, or a loop.
  struct Member {
    std::unique_ptr<QueuedCall> kernel{};
    std::optional<int> scalars{};
    const RotateTask* rotation = nullptr;
    std::unique_ptr<QueuedBlock> body{};
    std::int64_t iterations = 0;
  };

  struct Batch {
    bool has_run = false;
    GpuHandle graph{};
  };

  void add(const Task& task) {
    if (const auto* kernel = task.as<KernelTask>()) {
      members_.push_back({.kernel = std::make_unique<QueuedCall>(*kernel, workspace_, scalars_)});
      if (!kernel->function.body().reductions.empty()) members_.back().scalars = scalars_.add_group(&kernel->function);
    } else if (const auto* scalar = task.as<ScalarTask>()) {
      if (members_.empty() || !members_.back().scalars) members_.push_back({.scalars = scalars_.add_group(nullptr)});
      scalars_.add_to_group(*members_.back().scalars, *scalar);
    } else if (const auto* loop = task.as<LoopTask>()) {
      members_.push_back(
          {.body = std::make_unique<QueuedBlock>(loop->body, workspace_, scalars_), .iterations = loop->count});
      tasks_ += std::min(loop->count, most_graph_tasks) * std::min(members_.back().body->tasks_, most_graph_tasks);
    } else {
      members_.push_back({.rotation = task.as<RotateTask>()});
    }
    tasks_ += members_.size() > 1 ? 1 : 0;
  }

  Batch* find_batch(std::int64_t iterations, Clock clock) {
    if (iterations * tasks_ < least_graph_tasks || tasks_ > most_graph_tasks) return nullptr;
    CallKey key{static_cast<std::uint64_t>(iterations), static_cast<std::uint64_t>(clock)};
    for (const int field : fields_) {
      const ArraySlot& slot = workspace_.arrays.slot(field);
      if (slot.unclaimed) return nullptr;
      slot.add_to(key);
    }
    add_to_key(key);
    return &batches_.get(key, [] { return Batch{}; });
  }

  void add_to_key(CallKey& key) {
    for (const Member& member : members_) {
      if (member.kernel) member.kernel->add_to_key(key);
      if (member.body) member.body->add_to_key(key);
    }
  }

  void enqueue(std::int64_t iterations, Clock clock, void* stream, Loops loops) {
    for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
      for (const Member& member : members_) {
        if (member.kernel) member.kernel->enqueue(stream);
        if (member.scalars) scalars_.run_group(*member.scalars, stream);
        if (member.rotation != nullptr) workspace_.arrays.rotate(*member.rotation);
        if (!member.body) continue;
        loops == Loops::unrolled ? member.body->enqueue(member.iterations, Clock::stands, stream, loops)
                                 : member.body->repeat(member.iterations, Clock::stands);
      }
      if (clock == Clock::stands) continue;
      scalars_.count_step(stream);
      workspace_.symbols.set_step(workspace_.symbols.step() + 1);
    }
  }

  /// Does to the host's state what `enqueue` would.
  void follow(std::int64_t iterations, Clock clock) {
    for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
      for (const Member& member : members_) {
        if (member.rotation != nullptr) workspace_.arrays.rotate(*member.rotation);
        if (member.body) member.body->follow(member.iterations, Clock::stands);
      }
    }
    if (clock == Clock::advances) workspace_.symbols.set_step(workspace_.symbols.step() + iterations);
  }

  Workspace& workspace_;
  DeviceScalars& scalars_;
  std::vector<Member> members_;
  std::set<int> fields_;
  std::int64_t tasks_ = 1;  // about as many as one iteration has, with its loops unrolled
  Recent<CallKey, Batch> batches_{16};
};

class GraphExecutor final : public Executor {
 public:
  GraphExecutor(const QueuedTask& task, Workspace& workspace)
      : Executor(workspace),
        scalars_(task, workspace),
        block_(task.body, workspace, scalars_),
        waits_(!task.symbols.empty()) {
    scalars_.load();
  }

  void run() override { repeat(1, Clock::stands); }

  void repeat(std::int64_t count, Clock clock) override {
    if (count == 0) return;
    scalars_.upload();
    try {
      block_.repeat(count, clock);
    } catch (...) {
      scalars_.download();
      throw;
    }
    scalars_.download();
    if (!waits_) return;
    workspace().reports.throw_reported();
    ReportLog::of_gpu_calls().throw_reported();
  }

 private:
  DeviceScalars scalars_;
  QueuedBlock block_;
  bool waits_;  // for the symbols that it sets
};

}  // namespace

std::unique_ptr<Executor> make_graph_executor(const QueuedTask& task, Workspace& workspace) {
  return std::make_unique<GraphExecutor>(task, workspace);
}

}  // namespace weft::detail
