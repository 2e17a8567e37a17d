#pragma once

#include <memory>
#include <span>
#include <vector>

#include "weft/dsl/lazy/graph/write_program.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/dsl/lazy/tensors/tensor_value.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

/// A graph as a Simulation, which holds its inputs and outputs only while it runs.
class GraphRunner {
 public:
  GraphRunner(graph::Graph graph, const SimulationOptions& options);

  [[nodiscard]] const graph::Graph& graph() const { return graph_; }

  /// Takes an evaluated tensor for each Given and a known number for each Number. Returns a value for each output.
  std::vector<std::shared_ptr<TensorValue>> run(std::span<const Tensor> arrays, std::span<const Tensor> numbers,
                                                const std::shared_ptr<ArrayPool>& pool);

  /// The memory that stays allocated between runs, and a way to free it.
  [[nodiscard]] std::int64_t temporary_bytes() const { return temporary_bytes_; }
  void free_temporaries();

 private:
  void release(FieldKind kind);

  graph::Graph graph_;
  graph::WrittenProgram written_;
  Simulation simulation_;
  std::int64_t temporary_bytes_ = 0;
};

/// Makes the checks that a Program leaves to its caller.
void check_ahead(const graph::Graph& graph, const graph::WrittenProgram& written, std::span<const Tensor> arrays,
                 std::span<const Tensor> numbers);

}  // namespace weft::detail
