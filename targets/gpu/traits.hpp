#pragma once

#include <array>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// What the scheduler needs to know of a body, whatever its arguments. Amounts are for one cell.
struct GpuTraits {
  int operations = 0;
  int loaded_bytes = 0;
  int streamed_bytes = 0;  ///< loaded, but counting a component once however many offsets it is read at
  int widest_element = 1;
  std::array<int, limits::axes> shared_bytes{};  ///< loaded by the next cell along an axis too
  Varies unrollable = 0;
  Varies scattered = 0;  ///< axes along which some address is no linear function of the coordinate
  bool has_inner_loop = false;
  std::vector<int> places{};  ///< that are used: of the plain stores, the loads and the reducing stores
};

GpuTraits gpu_traits(const Body& body);

}  // namespace weft::detail
