#include "weft/jit/steps/kernel_step.hpp"

#include "weft/ir/interpret/arithmetic.hpp"

namespace weft::detail {

KernelStep::KernelStep(const KernelTask& task, Workspace& workspace)
    : Step(workspace),
      arguments_(task, workspace),
      executable_(workspace.executables.of(task.function)),
      results_(task.function.body().reductions.size()) {}

KernelStep::Prepared& KernelStep::prepare() {
  const std::vector<Scalar>& symbols = arguments_.read_symbols();
  Prepared& prepared = prepared_.get(arguments_.key(), [&] {
    const KernelTask& task = arguments_.task();
    auto picked = task.picks_rows ? std::make_unique<PickedRows>(arguments_, task.box) : nullptr;
    CheckedCall call = arguments_.check(arguments_.buffers(), task.box, picked.get());
    std::unique_ptr<Launch> launch = call.empty ? nullptr : executable_.prepare(call.invocation);
    return Prepared{std::move(call.invocation), std::move(launch), std::move(picked)};
  });
  for (int i = 0; prepared.launch && i < std::ssize(symbols); ++i) {
    if (std::exchange(prepared.invocation.scalars[i], symbols[i]) != symbols[i])
      prepared.launch->set_scalar(i, symbols[i]);
  }
  return prepared;
}

void KernelStep::run() {
  const auto& [invocation, launch, picked] = prepare();
  workspace().arrays.claim(arguments_.task());
  if (picked) picked->refresh();
  launch ? launch->run(results_, workspace().arrays.placement().stream) : set_identities(arguments_.body(), results_);
  if (picked) picked->put_back();
  if (results_.empty()) return;
  report_failed_checks(arguments_.body(), invocation, results_);
  arguments_.store_results(results_);
}

}  // namespace weft::detail
