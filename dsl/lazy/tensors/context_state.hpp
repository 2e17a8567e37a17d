#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "weft/dsl/lazy/tensors/graph_runner.hpp"
#include "weft/sim/executors/recent.hpp"

namespace weft::detail {

/// What stands behind an ArrayContext. Its tensors and compiled functions keep it alive.
class ContextState : public std::enable_shared_from_this<ContextState> {
 public:
  ContextState(bool eager, const Grid& grid, SimulationOptions options);

  [[nodiscard]] bool is_eager() const { return eager_; }
  [[nodiscard]] Device device() const;
  [[nodiscard]] const SimulationOptions& options() const { return options_; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const std::shared_ptr<ArrayPool>& pool() const { return pool_; }

  /// Computes the tensors in one Program, and returns them as Givens. Those of this context become Givens themselves.
  std::vector<Tensor> evaluate(std::span<const Tensor> tensors);

  /// An evaluated tensor's elements, all on each rank.
  std::shared_ptr<TensorValue> gather(const Tensor& tensor);

  [[nodiscard]] std::shared_ptr<GraphRunner> new_runner(const graph::Graph& graph, const PlanOptions& plan) const;

  /// Plans the graph, unless it is one of the last few hundred.
  std::shared_ptr<GraphRunner> runner_for(const graph::Graph& graph);

  /// Returns the outputs as tensors.
  std::vector<Tensor> run(const std::shared_ptr<GraphRunner>& runner, GraphInputs& inputs,
                          const GraphRunner::Drive& drive = run_once);
  static void run_once(Simulation& simulation) { simulation.run(); }

  bool is_tracing = false;

 private:
  void limit_temporaries(const std::shared_ptr<GraphRunner>& latest);

  bool eager_;
  Grid grid_;
  SimulationOptions options_;
  std::shared_ptr<ArrayPool> pool_ = std::make_shared<ArrayPool>();
  Recent<graph::Graph, std::shared_ptr<GraphRunner>> runners_{512};
  std::deque<std::weak_ptr<GraphRunner>> holding_temporaries_;  // the latest first
};

}  // namespace weft::detail
