#pragma once

#include <array>
#include <map>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/schedule/gpu_tiles.hpp"

namespace weft::detail {

/// How the stencil of FusedSteps reads what the step before it wrote. Its axes are x and y within a tile, and z along
/// the walk, so a stencil of two axes has no y.
struct StencilReach {
  using Offset = std::array<int, 3>;

  /// One component of one pair.
  struct Stream {
    int source = 0;  ///< in Body::fields
    int target = 0;
    Index component{};
    NodeId value = no_node;
    std::map<Offset, NodeId> loads{};
    std::optional<int> shared_plane{};  ///< the highest z at which it is read in another column
  };

  std::vector<Stream> streams{};
  Offset below{};  ///< not negative
  Offset above{};
  int lag = 0;  ///< the planes between one step and the next. Other columns come through shared memory, one later.
};

/// Every access to the pairs has a fixed offset and component, and every store is to one of them.
StencilReach stencil_reach(const Body& body, const FusedSteps& fused);

}  // namespace weft::detail
