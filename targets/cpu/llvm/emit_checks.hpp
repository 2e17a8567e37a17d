#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "weft/targets/cpu/llvm/node_emitter.hpp"

namespace weft::detail {

/// Emits the checks of the current lanes, whose `known` nodes have been evaluated. All that sound cells pay is a test
/// of the lanes and a branch: the report is worked out off their path.
void emit_checks(Emission& emission, NodeEmitter& nodes, std::span<const NodeId> known);

/// Emits the row checks, and then `emit_rest` for the rows that pass: past a branch, or under a narrower mask. It is
/// told which nodes have been emitted.
void emit_row_checks(Emission& emission, NodeEmitter& nodes,
                     const std::function<void(const std::set<NodeId>&)>& emit_rest);

}  // namespace weft::detail
