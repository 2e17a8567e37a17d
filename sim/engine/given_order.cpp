#include "weft/sim/engine/given_order.hpp"

#include <algorithm>
#include <map>

#include "weft/ir/access/axis_order.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::detail {

Index given_axis_order(const SimulationOptions& options, int rank) {
  std::map<Index, std::int64_t> bytes{{rising_axes(rank), 0}};
  for (const auto& [field, array] : options.arrays) {
    if (rank < 2 || field.rank() != rank || array.rank() != rank || kernel_axis(field, rank - 1) >= rank) continue;
    const std::optional<View>& foreign = storage_of(array).foreign_memory();
    const bool is_used_in_place = foreign && foreign->device().is_host() == options.device.is_host();
    const Buffer& elements = is_used_in_place ? foreign->buffer() : storage_of(array).layout();
    bytes[axis_order_of(elements, rank)] += elements.box.cells() * size_of(elements.dtype);
  }
  return std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace weft::detail
