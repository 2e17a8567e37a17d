#pragma once

#include <functional>
#include <map>

#include "weft/runtime/gpu/gpu.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/executors/task_arguments.hpp"
#include "weft/targets/gpu/print/fixed_calls.hpp"

namespace weft::detail {

/// Runs some kernel tasks as one kernel, which is printed for the sizes and strides of their arrays.
class FixedLaunches {
 public:
  /// Gives nothing if these arrays do not suit it. It also gets the kernel's arrays, in the order of its parameters.
  using Printer = std::function<std::optional<FixedKernel>(std::vector<FixedCall>, std::span<const int>)>;

  FixedLaunches(const std::vector<const KernelTask*>& tasks, Workspace& workspace, Printer printer);

  /// Checks the calls if their arguments are new, and queues the kernel. Returns false if there is none for them.
  bool enqueue(std::int64_t tick);

 private:
  struct Loaded {
    GpuHandle module;
    void* entry;
    GpuLaunchShape shape;
  };

  [[nodiscard]] const Loaded* prepare();

  FieldArrays& fields_;
  Printer printer_;
  std::vector<TaskArguments> tasks_;
  std::vector<int> arrays_;
  std::map<std::string, Loaded> loaded_;  // by source
  Recent<CallKey, const Loaded*> prepared_{16};
};

}  // namespace weft::detail
