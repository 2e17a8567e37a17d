#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::graph {

/// Fills each array's ghosts after the stages that could be fused with its own, and no later. A boundary that stood
/// between a temporary and its readers would keep the temporary from being inlined.
class BoundaryWriter {
 public:
  explicit BoundaryWriter(const LoweredGraph& lowered);

  /// Once the node's own statements are written.
  void note_done(int id, Formulas& formulas);

  /// Those that must go before the node's statements, or at the graph's size, all that are left.
  [[nodiscard]] std::vector<Statement> take_due(int id);

 private:
  /// The Padded nodes whose layers wait for nothing later.
  struct Views {
    std::vector<int> first{};  ///< come from interiors alone, and go before the array's other rules
    std::vector<int> last{};
  };

  const LoweredGraph& lowered_;
  std::vector<Views> views_;
  std::vector<bool> is_due_;
  std::vector<Statement> waiting_;
};

}  // namespace weft::detail::graph
