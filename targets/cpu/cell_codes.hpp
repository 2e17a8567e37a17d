// In which order the nodes and stores of a vector of cells are emitted.
#pragma once

#include <map>
#include <vector>

#include "weft/targets/cpu/lane_shifts.hpp"
#include "weft/targets/cpu/phases.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

struct CellCode {
  std::vector<NodeId> order{};
  std::multimap<int, const Store*> stores_after{};  ///< that many of the nodes
  LaneShifts shifts{};
};

/// Whole vectors run in phases or with shifts, if there are any. All other cells take the plain code.
struct CellCodes {
  CellCode plain{};
  CellCode shifting{};
  std::vector<Phase> phases{};
};

/// `order` holds the nodes that the effects need anew in each cell. The result points into the body.
CellCodes cell_codes(const Body& body, const Variant& variant, const std::vector<NodeId>& order);

}  // namespace weft::detail
