// Lets a node overwrite an array whose value is no longer needed, if no cell reads what another has overwritten.
//
//   v = u.with(0, u[1])      is     u(0) = u(1), with no copy of the other cells, unless something reads u later
//   w = u + dt * v           is     u() += dt * v(), if the caller has given u up
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/find_storage.hpp"

namespace weft::detail::graph {

/// For each node, the first node that uses its array. As a rule that is itself.
std::vector<int> find_homes(const Graph& graph, const std::vector<Storage>& storage);

}  // namespace weft::detail::graph
