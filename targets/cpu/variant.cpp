#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

std::optional<std::int64_t> lane_stride(const Body& body, const Variant& variant, const Place& place) {
  const int axis = variant.lane_axis;
  if (axis == no_axis) return 0;
  std::uint64_t sum = 0;
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    const Subscript& subscript = place.subscripts[dimension];
    const std::optional<std::int64_t> stride = variant.fields[place.field].strides[dimension];
    if ((body.varies(subscript.dynamic) & with_axis(axis)) != 0) return std::nullopt;
    if (subscript.scale[axis] == 0) continue;
    if (!stride) return std::nullopt;
    sum += static_cast<std::uint64_t>(subscript.scale[axis]) * *stride * body.ranges[axis].step;
  }
  return static_cast<std::int64_t>(sum);
}

}  // namespace weft::detail
