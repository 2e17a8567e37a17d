// What one deep halo for a whole chain costs a rank, and what it saves.
//
//   a() = f(u(-1), u(1))              Kernel by kernel, that is two exchanges. With two layers of 'u' it is one,
//   b() = f(a(-1), a(1))              and each rank computes a layer of its neighbours' 'a'.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Of a rank in the middle of the grid. It is the same on all.
struct HaloCost {
  Index slabs{};               ///< for each axis of the kernels, among how many ranks their cells are divided
  double repeated = 0;         ///< the cells of others that the last step computes, for each of its own
  double growth = 0;           ///< the same for what each earlier step adds
  double exchanges_apart = 0;  ///< in a step, if each kernel fetches what it reads
  double messages_apart = 0;
  double bytes_apart = 0;
  double messages = 0;  ///< before a time block
  double bytes = 0;     ///< in those, for each of its steps
};

/// Of a time block that is not yet clipped.
HaloCost halo_cost(const Plan& plan, const TiledTask& tiled);

}  // namespace weft::detail
