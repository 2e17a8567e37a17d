#pragma once

#include "weft/sim/executors/ranks/picked_rows.hpp"
#include "weft/sim/executors/recent.hpp"
#include "weft/sim/executors/task_arguments.hpp"

namespace weft::detail {

/// Runs one kernel over its whole box, on any device.
class KernelExecutor final : public Executor {
 public:
  struct Prepared {
    Invocation invocation;           ///< with the scalars that the launch has now
    std::unique_ptr<Launch> launch;  ///< null if there are no cells
    std::unique_ptr<PickedRows> picked;
  };

  /// With a part, it runs only that, and drops its reductions.
  KernelExecutor(const KernelTask& task, Workspace& workspace, const TilePart* part = nullptr);
  void run() override;
  void compile() override;

  /// The launch for the current arrays and symbols. It is checked and prepared only when they are new to it.
  Prepared& prepare();

 private:
  TaskArguments arguments_;
  const TilePart* part_;
  std::unique_ptr<Executable> joined_;  // if processes join their reductions into fields
  const Executable& executable_;
  Recent<CallKey, Prepared> prepared_{16};  // one for each way in which the arrays are rotated
  std::vector<Total> empty_;
  std::vector<Total> totals_;
};

}  // namespace weft::detail
