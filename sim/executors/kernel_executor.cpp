#include "weft/sim/executors/kernel_executor.hpp"

#include <utility>

#include "weft/ir/kernel/totalling_launch.hpp"
#include "weft/jit/cpu/launch_hints.hpp"
#include "weft/plan/stage_names.hpp"
#include "weft/runtime/machine.hpp"
#include "weft/sim/executors/ranks/joined_reduction.hpp"
#include "weft/sim/executors/ranks/kernel_share.hpp"

namespace weft::detail {
namespace {

/// A rank runs its cells in a few pieces, with calls to MPI in between. Rims and faces are too thin to matter.
double share_of_part(const Plan& plan, const KernelTask& task) {
  if (task.function.body().index_list) return 1;
  const double share = static_cast<double>(task.box.cells()) / static_cast<double>(plan.grid.part().cells());
  return share > 0.125 && share < 1 ? share : 1;
}

/// Of the last cache, which the ranks on a machine share.
double cache_share_of(const Plan& plan, const KernelTask& task) {
  if (plan.grid.sharing() == nullptr) return 1;
  const std::int64_t bytes = host_cpu().l3_bytes;
  return share_of_part(plan, task) * static_cast<double>(share_of_last_cache(plan.grid, bytes)) /
         static_cast<double>(bytes);
}

}  // namespace

KernelExecutor::KernelExecutor(const KernelTask& task, Workspace& workspace, const TilePart* part)
    : Executor(workspace),
      arguments_(task, workspace),
      part_(part),
      joined_(shares_reduction(task) ? joined_reduction(task, workspace) : nullptr),
      executable_(joined_ ? *joined_ : workspace.executables.of(task.function, kernel_name(workspace.plan, task))),
      empty_(empty_totals(task.function)) {}

KernelExecutor::Prepared& KernelExecutor::prepare() {
  const std::vector<Scalar>& symbols = arguments_.read_symbols();
  Prepared& prepared = prepared_.get(arguments_.key(), [&] {
    const KernelTask& task = arguments_.task();
    if (runs_elsewhere(workspace().plan, task, symbols)) return Prepared{};
    auto picked = task.picks_rows ? std::make_unique<PickedRows>(arguments_, task.box) : nullptr;
    CheckedCall call =
        part_ != nullptr ? arguments_.check(*part_) : arguments_.check(arguments_.buffers(), task.box, picked.get());
    const CallContext context{cache_share_of(workspace().plan, task), workspace().plan.usual_cell_work};
    if (!call.empty && workspace().watch != nullptr) workspace().watch->whole_call(task, call.invocation, context);
    std::unique_ptr<Launch> launch = call.empty ? nullptr : prepare_in_context(executable_, call.invocation, context);
    return Prepared{std::move(call.invocation), std::move(launch), std::move(picked)};
  });
  for (int i = 0; prepared.launch && i < std::ssize(symbols); ++i) {
    if (std::exchange(prepared.invocation.scalars[i], symbols[i]) != symbols[i])
      prepared.launch->set_scalar(i, symbols[i]);
  }
  return prepared;
}

void KernelExecutor::compile() {
  try_to_compile([&] { prepare(); });
}

void KernelExecutor::run() {
  const auto& [invocation, launch, picked] = prepare();
  workspace().arrays.claim(arguments_.task());
  if (picked) picked->refresh();
  totals_ = empty_;
  if (launch) run_into(*launch, totals_, workspace().arrays.placement().stream);
  if (picked) picked->put_back();
  if (part_ != nullptr) totals_.clear();
  if (!totals_.empty() || arguments_.report_address() != nullptr) arguments_.store_results(totals_);
}

}  // namespace weft::detail
