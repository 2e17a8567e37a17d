#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/sim/executors/scalar_executor.hpp"
#include "weft/sim/executors/task_arguments.hpp"

namespace weft::detail {

/// For each kernel, step and input that is a symbol, a number that it shares with the inputs that have its value.
struct SymbolParameters {
  explicit SymbolParameters(const TiledTask& tiled);

  std::vector<std::vector<std::vector<int>>> numbers;
  std::size_t count = 0;
};

/// What the host does in the steps of a TiledTask that a GPU takes in one launch: its scalars, its swaps and the clock.
class StepsAhead {
 public:
  StepsAhead(const TiledTask& tiled, Workspace& workspace);

  [[nodiscard]] const std::vector<std::vector<std::vector<int>>>& parameters() const { return parameters_.numbers; }
  [[nodiscard]] std::size_t parameter_count() const { return parameters_.count; }

  /// Finds the symbols that each of the kernels will read in each step, and changes nothing.
  void rehearse(std::span<TaskArguments> kernels, Clock clock);
  [[nodiscard]] const std::vector<Scalar>& symbols_of(std::size_t kernel, int step) const {
    return values_[kernel][step];
  }

  /// Leaves the symbols and the arrays as they are after the steps that were rehearsed.
  void advance();
  /// Back to their start, whoever has taken the steps.
  void go_back();

  /// The second half of that.
  void swap_back() const;

 private:
  using Symbols = std::map<SymbolSlot*, std::optional<Scalar>>;

  static void note(Symbols& symbols);
  static void restore(const Symbols& symbols);

  const TiledTask& tiled_;
  Workspace& workspace_;
  std::map<const ScalarTask*, ScalarExecutor> scalars_;
  SymbolParameters parameters_;
  std::vector<std::vector<std::vector<Scalar>>> values_;  // by kernel and step
  Symbols before_;
  Symbols after_;
};

}  // namespace weft::detail
