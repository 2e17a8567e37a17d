#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/ir/program/program.hpp"
#include "weft/runtime/array.hpp"

namespace weft {

struct GenerateOptions {
  /// Each statement carries the tags of these kinds from all the nodes that it evaluates.
  std::vector<std::string> propagate{};

  /// Names for the fields of tensors that have been thawed or evaluated.
  std::vector<std::pair<std::string, Tensor>> arguments{};
};

/// A Program, and what a Simulation needs to run it. Its fields have their own shapes, so any Grid will do.
class GeneratedProgram : public Program {
 public:
  /// The field that receives the result of this name.
  [[nodiscard]] const Field& result(const std::string& name) const;

  /// The field of a tensor that it reads, stores or gives as a result.
  [[nodiscard]] const Field& field(const Tensor& tensor) const;

  /// Copies of the tensors that it reads, with the ghosts that it needs, for `SimulationOptions::arrays`.
  [[nodiscard]] std::vector<std::pair<Field, Array>> arrays() const;

 private:
  friend GeneratedProgram generate_program(const std::vector<std::pair<std::string, Tensor>>& results,
                                           const GenerateOptions& options);
  explicit GeneratedProgram(const Program& program) : Program(program) {}

  struct Input {
    Field field;
    Tensor tensor;
    Index ghost;
  };

  std::vector<std::pair<std::string, Field>> results_;
  std::vector<Input> inputs_;
  std::vector<std::pair<Tensor, Field>> fields_;
};

/// The statements that compute the named tensors: one for each node that the planner stores, or for several that
/// share their work, operands first. Numbers are constants.
GeneratedProgram generate_program(const std::vector<std::pair<std::string, Tensor>>& results,
                                  const GenerateOptions& options = {});

}  // namespace weft
