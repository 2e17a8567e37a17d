// A formula is lowered one chain of dependent operations after another. A core looks only some dozens of waiting
// operations ahead, so behind a long chain, or a division, it idles. This fills such waits with later work.
//
//   a1 a2 a3 a4 ... b1 b2 b3 b4 ...      becomes      a1 b1 a2 b2 a3 b3 a4 b4 ...
//
// What would not wait stays where it is, since each value that is computed early takes a register.
#pragma once

#include <span>
#include <vector>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// The nodes of a cell in another order in which each follows its inputs. `bytes` is the size of a vector.
std::vector<NodeId> interleave_chains(const Body& body, std::span<const NodeId> order, int bytes);

}  // namespace weft::detail
