#pragma once

#include "weft/ir/interpret/evaluator.hpp"
#include "weft/sim/executors/executor.hpp"
#include "weft/sim/executors/symbol_inputs.hpp"

namespace weft::detail {

/// Computes a scalar on the host, in the interpreter.
class ScalarExecutor final : public Executor {
 public:
  ScalarExecutor(const ScalarTask& task, Workspace& workspace);
  void run() override;

 private:
  const KernelFunction& function_;
  SymbolInputs inputs_;
  SymbolSlot& result_;
  Invocation invocation_;
  Evaluator evaluator_;
  std::vector<NodeId> order_;
};

}  // namespace weft::detail
