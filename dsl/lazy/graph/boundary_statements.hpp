#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/formulas.hpp"
#include "weft/ir/program/program.hpp"

namespace weft::detail::graph {

/// Fills each array's ghosts as soon as it can. A boundary that came later would keep the array's earlier readers from
/// being inlined.
class BoundaryWriter {
 public:
  explicit BoundaryWriter(const LoweredGraph& lowered);

  /// Those that follow the node's own statements.
  [[nodiscard]] std::vector<Statement> after(int id, Formulas& formulas) const;

 private:
  /// The Padded nodes whose layers wait for nothing later.
  struct Views {
    std::vector<int> first{};  ///< come from interiors alone, and go before the array's other rules
    std::vector<int> last{};
  };

  const LoweredGraph& lowered_;
  std::vector<Views> views_;
};

}  // namespace weft::detail::graph
