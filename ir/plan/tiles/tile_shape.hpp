// How large tiles are, and how many steps a pass takes.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/ir/plan/make_plan.hpp"

namespace weft::detail {

/// What the choice depends on.
struct ChainProfile {
  std::vector<int> axes{};  ///< those to tile, rising
  Index extent{};           ///< of the cells
  Index skew_per_step{};
  double bytes_per_cell = 0;          ///< over all arrays
  double scratch_bytes_per_cell = 0;  ///< the part of that which exists one tile at a time
  bool independent = false;
  bool reduces = false;
};

/// Arrays up to this size gain nothing from tiles.
double cached_bytes(const Machine& machine);

/// The steps of a pass, at most `most`.
int choose_steps(const ChainProfile& chain, const Machine& machine, int most);

Index choose_shape(const ChainProfile& chain, const Machine& machine, int steps);

}  // namespace weft::detail
