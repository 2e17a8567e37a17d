// The part of a CompiledArrayFunction that does not depend on its C++ types.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/ir/cost/run_profile.hpp"
#include "weft/plan/plan_options.hpp"

namespace weft {

struct CompileOptions {
  /// For plans and profiles: a name for each argument, or for each tensor in them.
  std::vector<std::string> arguments{};

  std::optional<PlanOptions> plan{};  ///< as for a Simulation
};

namespace detail {

class ContextState;

/// A container, taken apart.
struct Leaves {
  std::shared_ptr<const void> model{};  ///< with the right sizes, keys and plain members, and numbers for its tensors
  std::string outline{};
  std::vector<Tensor> tensors{};
};

using LeafFunction = std::function<Leaves(const std::vector<Tensor>&)>;

/// Feeds a function's result back as its first argument.
struct ArrayLoop {
  std::int64_t passes = 0;  ///< with a condition, the most
  Leaves state{};           ///< without its tensors
  std::function<Tensor(const std::vector<Tensor>&)> condition{};
  std::uint64_t condition_serial = 0;
};

struct ArrayCall {
  std::string outline{};  ///< all that the arguments hold besides their tensors
  std::vector<Tensor> tensors{};
  std::vector<std::size_t> counts{};  ///< of the tensors in each argument
  LeafFunction function{};
  std::optional<ArrayLoop> loop{};
};

class Traces {
 public:
  Traces(std::shared_ptr<ContextState> context, CompileOptions options);

  /// It may reuse the arrays of tensors that only the call refers to.
  [[nodiscard]] Leaves call(ArrayCall call) const;
  [[nodiscard]] std::string plan(ArrayCall call) const;
  [[nodiscard]] RunProfile profile(ArrayCall call, const std::optional<std::string>& kind) const;

  /// A gradient for each of the call's tensors.
  [[nodiscard]] std::vector<Tensor> pull_back(ArrayCall call, const Leaves& cotangent) const;

  [[nodiscard]] int count() const;
  [[nodiscard]] const std::shared_ptr<ContextState>& context() const;

  /// Only copies share it.
  [[nodiscard]] std::uint64_t serial() const;

 private:
  class Data;
  std::shared_ptr<Data> data_;
};

/// What a caller keeps of a tensor that it has moved into a call. Using it is an error.
Tensor given_up_tensor();

/// The tensors at the positions that the numbers give.
std::vector<Tensor> picked_by(const std::vector<Tensor>& numbers, const std::vector<Tensor>& tensors);

}  // namespace detail
}  // namespace weft
