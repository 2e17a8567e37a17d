#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "weft/jit/gpu/compile_jobs.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/sim/executors/gpu/device_scalars.hpp"
#include "weft/sim/executors/gpu/steps_ahead.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/executors/task_arguments.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::detail {

/// Runs the kernels of a TiledTask as one, which is printed for the sizes and strides of their arrays. There may be
/// several ways to print it.
class FixedLaunches {
 public:
  /// It also gets the kernel's arrays, in the order of its parameters. Several ways may be printed at once.
  using Printer = std::function<FixedKernel(std::vector<FixedCall>, std::span<const int>)>;

  FixedLaunches(const TiledTask& tiled, Workspace& workspace, const DeviceScalars& scalars, std::vector<Printer> ways);

  /// Computes the scalars of its steps ahead. It changes nothing, even if one of them is refused.
  void rehearse(Clock clock) { steps_.rehearse(tasks_, clock); }
  [[nodiscard]] StepsAhead& steps() { return steps_; }

  /// Checks the calls if their arguments are new, and queues the kernel for the steps that were rehearsed. It leaves
  /// advancing them to the caller.
  void launch(LaunchQueue& queue, std::size_t way = 0, std::span<void* const> spares = {});

  /// Compile one way, or all, for the current arrays. There are none if a symbol decides which elements are touched.
  [[nodiscard]] std::vector<CompileJob> jobs(std::optional<std::size_t> only);

  /// Tells these tasks, with the layout of their current arrays, from any others.
  [[nodiscard]] std::string identity() const;

  /// Uploads the arrays that all its steps need, if that has been put off.
  void claim();

 private:
  struct Loaded {
    GpuHandle module{};
    std::shared_ptr<const Launcher> launcher{};
  };

  struct Code {
    std::vector<FixedCall> calls;
    std::vector<Loaded> ways;
  };

  [[nodiscard]] const TilePart* first_part_of(const KernelTask& kernel) const;
  [[nodiscard]] Invocation checked_call(std::size_t number) const;
  Code& code_for(std::vector<FixedCall> calls);
  const Loaded& load(Code& code, std::size_t way) const;

  const TiledTask& tiled_;
  FieldArrays& fields_;
  std::vector<Printer> ways_;
  std::vector<TaskArguments> tasks_;
  std::vector<QueuedSymbols> symbols_;  // of each task
  StepsAhead steps_;
  std::size_t resident_ = 0;
  std::vector<int> arrays_;
  std::map<std::string, Code> code_;  // by the layout of the calls
  Recent<CallKey, Code*> prepared_{16};
};

}  // namespace weft::detail
