#include "weft/sim/executors/scalar_executor.hpp"

#include "weft/ir/call/reports.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail {
namespace {

std::vector<NodeId> roots_of_scalar(const Body& body) {
  std::vector<NodeId> roots = effect_and_check_roots(body);
  for (const Requirement& requirement : body.requirements) roots.push_back(requirement.holds);
  return roots;
}

}  // namespace

ScalarExecutor::ScalarExecutor(const ScalarTask& task, Workspace& workspace)
    : Executor(workspace),
      function_(task.function),
      inputs_(function_.body(), workspace.symbols),
      result_(workspace.symbols.slot(task.symbol)),
      invocation_{.scalars = std::vector<Scalar>(function_.body().inputs.size())},
      evaluator_(function_.body(), invocation_),
      order_(evaluation_order(function_.body(), roots_of_scalar(function_.body()))) {
  // The evaluator stores nothing, so any address will do.
  watch_cells(function_.body(), {}, this, invocation_);
}

void ScalarExecutor::run() {
  const Body& body = function_.body();
  const auto refuse = [&](const std::string& why) {
    fail("in step ", workspace().symbols.step(), ", in ",
         is_own_symbol(result_.symbol) ? "a condition" : "the value of " + quote(function_.name()), ", ", why);
  };
  std::ranges::copy(inputs_.read(), invocation_.scalars.begin());
  const FloatModeScope mode(function_.config().flush_denormals);
  evaluator_.run(order_);
  for (const Requirement& requirement : body.requirements) {
    if (!evaluator_.holds(requirement.holds))
      refuse("expected that " + requirement.description + ", but that is not so");
  }
  for (const Check& check : body.checks) {
    if (evaluator_.holds(check.strays)) refuse(describe_report(body, {}, evaluator_[check.report].as<std::int64_t>()));
  }
  result_.value = evaluator_[body.stores.front().value];
}

}  // namespace weft::detail
