#pragma once

#include <string>
#include <vector>

#include "weft/ir/interpret/evaluator.hpp"

namespace weft::detail {

/// A load or a store, as the checks of a call see it.
struct ElementAccess {
  const Place* place;
  const Store* store = nullptr;
  NodeId condition = no_node;  ///< what the call can know of whether it happens

  /// The nodes that say where and whether it happens, less those that depend on data.
  [[nodiscard]] std::vector<NodeId> roots(const Body& body) const;
};

/// The stores, then the loads.
std::vector<ElementAccess> element_accesses(const Body& body);

std::vector<ElementAccess> accesses_to(const Body& body, int field);

/// The `roots` of all of them.
std::vector<NodeId> roots_of(const Body& body, std::span<const ElementAccess> accesses);

/// Whether the checks can know each access's index along this dimension. One that depends on data may be any.
bool is_known_at_call(const Body& body, std::span<const ElementAccess> accesses, int dimension);

/// As in "cell (3, 4)", or "row 7 of 'cells'".
std::string describe_cell(const Body& body, const Index& cell);

}  // namespace weft::detail
