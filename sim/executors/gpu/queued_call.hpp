#pragma once

#include "weft/jit/gpu/autotuner.hpp"
#include "weft/jit/gpu/queued_kernel.hpp"
#include "weft/sim/executors/gpu/device_scalars.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/executors/task_arguments.hpp"

namespace weft::detail {

/// A kernel within a QueuedTask. It reads the queue's own symbols from the device, and leaves its reductions there.
class QueuedCall {
 public:
  QueuedCall(const KernelTask& task, Workspace& workspace, DeviceScalars& scalars);

  /// With arrays and symbols that it has had before, it only launches.
  void enqueue(void* stream);

  /// Appends the values that the launch takes from the host.
  void add_to_key(CallKey& key);

 private:
  [[nodiscard]] std::unique_ptr<QueuedKernel> prepare(void* stream);

  TaskArguments arguments_;
  DeviceScalars& scalars_;
  std::vector<std::optional<int>> words_;  // for each symbol
  Executables::QueuedCode code_;
  GpuAutotuner autotuner_;
  GpuHandle own_partials_;                                       // if it reduces into fields alone
  Recent<CallKey, std::unique_ptr<QueuedKernel>> prepared_{16};  // null if there are no cells
};

}  // namespace weft::detail
