#include "weft/sim/executors/timed_executor.hpp"

#include <chrono>

#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {
namespace {

class TimedExecutor final : public Executor {
 public:
  TimedExecutor(std::unique_ptr<Executor> step, TaskTime& time, Workspace& workspace)
      : Executor(workspace), step_(std::move(step)), time_(time) {}

  void run() override { repeat(1, Clock::stands); }

  void repeat(std::int64_t count, Clock clock) override {
    const auto start = when_idle();
    step_->repeat(count, clock);
    time_.seconds += std::chrono::duration<double>(when_idle() - start).count();
    time_.runs += count;
  }

 private:
  [[nodiscard]] std::chrono::steady_clock::time_point when_idle() const {
    const Placement& placement = workspace().arrays.placement();
    if (!placement.device.is_host()) Gpu::of(placement.device).synchronize(placement.stream);
    return std::chrono::steady_clock::now();
  }

  std::unique_ptr<Executor> step_;
  TaskTime& time_;
};

}  // namespace

std::unique_ptr<Executor> timed_executor(std::unique_ptr<Executor> step, TaskTime& time, Workspace& workspace) {
  return std::make_unique<TimedExecutor>(std::move(step), time, workspace);
}

}  // namespace weft::detail
