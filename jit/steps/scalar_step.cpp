#include "weft/jit/steps/scalar_step.hpp"

#include "weft/ir/core/float_mode.hpp"

namespace weft::detail {

ScalarStep::ScalarStep(const ScalarTask& task, Workspace& workspace)
    : Step(workspace),
      function_(task.function),
      inputs_(function_.body(), workspace.symbols),
      result_(workspace.symbols.slot(task.symbol)),
      invocation_{.scalars = std::vector<Scalar>(function_.body().inputs.size())},
      evaluator_(function_.body(), invocation_),
      order_(evaluation_order(function_.body(), effect_roots(function_.body()))) {}

void ScalarStep::run() {
  std::ranges::copy(inputs_.read(), invocation_.scalars.begin());
  const FloatModeScope mode(function_.config().flush_denormals);
  evaluator_.run(order_);
  result_.value = evaluator_[function_.body().stores.front().value];
}

}  // namespace weft::detail
