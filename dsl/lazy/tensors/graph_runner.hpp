#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/dsl/lazy/graph/write_program.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/dsl/lazy/tensors/tensor_value.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// What the Givens and Numbers of a graph stand for, by their positions.
struct GraphInputs {
  std::vector<std::shared_ptr<TensorValue>> arrays{};  ///< a run may overwrite those that nothing else refers to
  std::vector<Scalar> numbers{};

  /// Takes evaluated tensors and known numbers.
  static GraphInputs of(std::span<const Tensor> arrays, std::span<const Tensor> numbers);
};

/// A graph as a Simulation, which holds its inputs and outputs only while it runs.
class GraphRunner {
 public:
  /// Runs the Simulation, once its fields have their arrays.
  using Drive = std::function<void(Simulation&)>;

  GraphRunner(graph::LoweredGraph lowered, const Grid& grid, const SimulationOptions& options);

  [[nodiscard]] const Plan& plan() const { return simulation_.plan(); }

  /// Holds once a loop's condition no longer does.
  [[nodiscard]] const std::optional<Symbol>& is_over() const { return written_.is_over; }

  /// Returns a value for each output. A loop instead leaves its last state in the inputs.
  std::vector<std::shared_ptr<TensorValue>> run(GraphInputs& inputs, const std::shared_ptr<ArrayPool>& pool,
                                                const Drive& drive);

  /// The memory that stays allocated between runs, and a way to free it.
  [[nodiscard]] std::int64_t temporary_bytes() const { return temporary_bytes_; }
  void free_temporaries();

 private:
  /// A field of the plan whose array belongs to a tensor.
  struct Loan {
    int id = 0;  ///< the first node that uses it
    const FieldPlan* field = nullptr;
  };

  [[nodiscard]] const graph::Given* given_for(const Loan& loan) const;
  [[nodiscard]] bool is_overwritten(const Loan& loan) const;
  std::vector<std::shared_ptr<TensorValue>> values_to_lend(GraphInputs& inputs, const std::shared_ptr<ArrayPool>& pool);
  void run_on(const std::vector<std::shared_ptr<TensorValue>>& values, const Drive& drive);

  graph::LoweredGraph lowered_;
  graph::WrittenProgram written_;
  Simulation simulation_;
  std::vector<Loan> loans_;
  bool needs_bare_arrays_;
  std::int64_t temporary_bytes_ = 0;
};

/// Makes the checks that a Program leaves to its caller.
void check_ahead(const graph::Graph& graph, const graph::WrittenProgram& written, const GraphInputs& inputs);

}  // namespace weft::detail
