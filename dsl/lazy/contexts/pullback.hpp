#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "weft/dsl/adjoint/gradient_run.hpp"
#include "weft/dsl/lazy/tensors/context_state.hpp"

namespace weft::detail {

/// The adjoint of a graph's Program. Each pass of a loop is a step, so loops get checkpoints.
class Pullback {
 public:
  Pullback(std::shared_ptr<ContextState> context, const graph::Graph& graph);

  /// By the positions of the inputs. Those that hold no floats, or that nothing reads, have none.
  struct InputGradients {
    std::map<int, Tensor> arrays{};
    std::map<int, Tensor> numbers{};
  };

  /// There is a cotangent for each of the graph's results. The gradients are by the `wanted` inputs.
  InputGradients run(const GraphInputs& inputs, const std::vector<Tensor>& cotangents, std::int64_t passes,
                     const std::function<bool(const graph::Vertex&)>& wanted);

 private:
  [[nodiscard]] Expr element_of(int id);
  [[nodiscard]] Program with_objectives();

  std::shared_ptr<ContextState> context_;
  graph::LoweredGraph lowered_;
  graph::WrittenProgram written_;
  std::map<std::size_t, Field> cotangents_;  // by the number of the result
  std::vector<Expr> objectives_;
  Simulation simulation_;
  std::optional<adjoint::GradientRun> gradient_;
  std::int64_t passes_ = 0;
};

}  // namespace weft::detail
