#pragma once

#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "weft/dsl/lazy/contexts/traces.hpp"
#include "weft/dsl/lazy/tensors/context_state.hpp"

namespace weft::detail {

class Pullback;

/// The graph that a function builds for one signature.
class TracedFunction {
 public:
  /// Runs the function on stand-ins for the call's tensors, which are evaluated arrays and known numbers. With
  /// `is_passing`, the context does not keep its code.
  TracedFunction(std::shared_ptr<ContextState> context, const ArrayCall& call, const CompileOptions& options,
                 bool is_passing);

  /// Of a loop: whether the result has the shapes and types of the state, so that it can take its place.
  [[nodiscard]] bool is_steady() const { return is_steady_; }

  /// The runner for arguments that the caller keeps.
  GraphRunner& runner() { return *runner_for({}); }

  Leaves run(std::vector<Tensor> arguments, const GraphRunner::Drive& drive);

  /// A gradient for each argument. See pullback.cpp.
  std::vector<Tensor> pull_back(const std::vector<Tensor>& arguments, const Leaves& cotangent, std::int64_t passes);

 private:
  /// The argument at a position, or a tensor that the function captured.
  using InputSource = std::variant<std::size_t, Tensor>;

  void carry_state(const std::vector<int>& roots);
  const std::shared_ptr<GraphRunner>& runner_for(const std::vector<int>& given_up);

  std::shared_ptr<ContextState> context_;
  std::optional<PlanOptions> own_plan_;  // unless it shares the runners of the context
  bool is_loop_;
  bool is_steady_ = true;
  std::shared_ptr<const void> model_;
  std::string outline_;
  std::shared_ptr<Pullback> pullback_;
  std::vector<bool> weak_results_;
  graph::Graph graph_;
  std::vector<InputSource> arrays_;
  std::vector<InputSource> numbers_;
  std::map<std::vector<int>, std::shared_ptr<GraphRunner>> runners_;  // by the positions of arrays that are given up
};

/// Throws unless a loop's function has returned a container like its state.
void check_next_state(const ArrayLoop& loop, const Leaves& result);

/// Throws unless it is one boolean.
Tensor checked_condition(const Tensor& condition);

}  // namespace weft::detail
