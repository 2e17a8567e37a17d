// Reverse mode within one cell: from the adjoints of what a kernel gives to those of what it loads.
//
//   next = 2 * u(0) + c * (u(-1) + u(1))       u(0): 2 times next'      u(-1) and u(1): c * next'
//                                              c: (u(-1) + u(1)) * next'
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "weft/dsl/adjoint/flat_kernel.hpp"

namespace weft::detail::adjoint {

/// The adjoint of a node. What is the same in all cells stands apart, so that the points of a stencil share one `base`.
struct Cotangent {
  Expr base;
  std::optional<Expr> factor{};

  [[nodiscard]] Expr value() const;
};

/// The product, but 0 where the cotangent is 0: a value that does not count may have an infinite slope.
Expr scaled(const Expr& cotangent, const Expr& slope);

/// For each node, whether it changes smoothly with a load or a symbol that `is_active`.
std::vector<bool> active_nodes(const FlatKernel& kernel, const std::function<bool(NodeId)>& is_active);

/// The cotangents of the active loads and symbols. That of a load within a loop is for one pass.
std::map<NodeId, Cotangent> pull_back(const FlatKernel& kernel, const std::vector<bool>& active,
                                      const std::vector<std::pair<NodeId, Cotangent>>& seeds);

}  // namespace weft::detail::adjoint
