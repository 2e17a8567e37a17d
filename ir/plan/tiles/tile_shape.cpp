#include "weft/ir/plan/tiles/tile_shape.hpp"

#include <algorithm>
#include <cmath>

namespace weft::detail {

double cached_bytes(const Machine& machine) { return 0.5 * static_cast<double>(machine.l3_bytes); }

int choose_steps(const ChainProfile& chain, const Machine& machine, int most) {
  (void)machine;
  return std::min<int>(
      most, std::max<std::int64_t>(2, 16 / std::max<std::int64_t>(1, chain.skew_per_step[chain.axes.back()])));
}

Index choose_shape(const ChainProfile& chain, const Machine& machine, int steps) {
  (void)machine;
  (void)steps;
  Index shape = Index::filled(chain.extent.size(), 0);
  for (const int axis : chain.axes) shape[axis] = axis == 0 ? 512 : axis == chain.axes.back() ? 2 : 32;
  return shape;
}

}  // namespace weft::detail
