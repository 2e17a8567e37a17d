#include "weft/sim/executors/timed_step.hpp"

#include <chrono>

#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {
namespace {

class TimedStep final : public Step {
 public:
  TimedStep(std::unique_ptr<Step> step, TaskTime& time, Workspace& workspace)
      : Step(workspace), step_(std::move(step)), time_(time) {}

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

  std::unique_ptr<Step> step_;
  TaskTime& time_;
};

}  // namespace

std::unique_ptr<Step> timed_step(std::unique_ptr<Step> step, TaskTime& time, Workspace& workspace) {
  return std::make_unique<TimedStep>(std::move(step), time, workspace);
}

}  // namespace weft::detail
