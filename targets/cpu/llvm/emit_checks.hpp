#pragma once

#include "weft/targets/cpu/llvm/node_emitter.hpp"

namespace weft::detail {

/// Emits the checks of the current lanes, whose effects have been evaluated. All that sound cells pay is a test of the
/// lanes and a branch: the report is worked out off their path.
void emit_checks(Emission& emission, NodeEmitter& nodes);

}  // namespace weft::detail
