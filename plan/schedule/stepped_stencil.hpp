// The one form of step that a GPU kernel can take several of: periodic boundaries, one stencil and its swaps. A block
// of threads walks its tile along the last axis, with each step a few planes behind the one before.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

struct SteppedStencil {
  const KernelTask* stencil = nullptr;
  std::vector<std::pair<Field, Field>> pairs{};  ///< what the stencil reads, and what it writes and swaps with that
  std::vector<bool> periodic{};                  ///< for each axis
};

OrRefusal<SteppedStencil> stepped_stencil(const Plan& plan, const Block& step);

/// How such a stencil reads what the step before it wrote. Its axes are x and y within a tile, and z along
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
StencilReach stencil_reach(const Body& body, const SteppedStencil& fused);

}  // namespace weft::detail
