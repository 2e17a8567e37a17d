#include "weft/ir/access/access_map.hpp"

#include <algorithm>
#include <cstdlib>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail {
namespace {

/// With this, no product of a scale or a divisor and a coordinate overflows.
constexpr std::int64_t largest_ratio = 1024;

std::int64_t quotient_up(std::int64_t value, std::int64_t divisor) { return -quotient_down(-value, divisor); }

std::optional<std::int64_t> small_constant(const Body& body, NodeId id, std::int64_t largest) {
  if (id == no_node || body[id].op != Op::constant || body[id].type != i64) return std::nullopt;
  const auto value = body[id].constant().as<std::int64_t>();
  return value >= -largest && value <= largest ? std::optional(value) : std::nullopt;
}

/// Follows sums and products with constants down to a coordinate.
std::optional<AxisAccess> linear_in_coordinate(const Body& body, NodeId id) {
  AxisAccess map;
  while (body[id].op != Op::coord) {
    const Node& node = body[id];
    const std::int64_t largest = node.op == Op::mul ? largest_ratio : limits::coordinate;
    const bool is_left = small_constant(body, node.operands[0], largest).has_value();
    const std::optional<std::int64_t> number = small_constant(body, node.operands[is_left ? 0 : 1], largest);
    if (!number || (node.op != Op::add && node.op != Op::sub && node.op != Op::mul)) return std::nullopt;
    if (node.op != Op::mul) map.lowest += map.scale * (node.op == Op::sub && !is_left ? -*number : *number);
    map.scale *= node.op == Op::mul ? *number : node.op == Op::sub && is_left ? -1 : 1;
    if (std::abs(map.scale) > largest_ratio || std::abs(map.lowest) > limits::coordinate) return std::nullopt;
    id = node.operands[is_left ? 1 : 0];
  }
  map.axis = body[id].index();
  return map;
}

}  // namespace

AxisAccess AxisAccess::anywhere_in(const Box& elements, int dimension) {
  return {.scale = 0, .lowest = elements.lower[dimension], .highest = elements.upper[dimension] - 1};
}

AccessMap at_offset(const Field& field, const Index& offset) {
  AccessMap map(field.rank());
  for (int k = 0; k < field.rank(); ++k) map[k] = {kernel_axis(field, k), 1, offset[k], offset[k]};
  return map;
}

AccessMap anywhere_in(const Box& elements) {
  AccessMap map(elements.rank());
  for (int k = 0; k < elements.rank(); ++k) map[k] = AxisAccess::anywhere_in(elements, k);
  return map;
}

std::optional<AxisAccess> affine_access(const Body& body, const Subscript& subscript, const Box& cells) {
  std::optional<AxisAccess> map = AxisAccess{.scale = 0};
  for (int axis = 0; axis < limits::axes; ++axis) {
    if (subscript.scale[axis] == 0) continue;
    if (map->scale != 0 || subscript.dynamic != no_node || std::abs(subscript.scale[axis]) > largest_ratio)
      return std::nullopt;
    map = {axis, subscript.scale[axis]};
  }
  if (subscript.dynamic != no_node) {
    const Node& node = body[subscript.dynamic];
    const std::int64_t divisor = small_constant(body, node.operands[1], largest_ratio).value_or(0);
    const bool divides = (node.op == Op::floor_div || node.op == Op::div) && divisor > 0;
    map = divides ? linear_in_coordinate(body, node.operands[0]) : std::nullopt;
    if (!map) return map;
    map->highest = map->lowest;
    if (node.op == Op::div && image({*map}, cells).lower[0] < 0) return std::nullopt;  // it rounds towards 0
    map->divisor = divisor;
  }
  map->highest = map->lowest += subscript.offset * map->divisor;
  return map;
}

AccessMap hull(const AccessMap& a, const AccessMap& b, const Box& cells) {
  AccessMap map = anywhere_in(hull(image(a, cells), image(b, cells)));
  for (std::size_t k = 0; k < map.size(); ++k) {
    if (a[k].axis != b[k].axis || a[k].scale != b[k].scale || a[k].divisor != b[k].divisor) continue;
    map[k] = {a[k].axis, a[k].scale, std::min(a[k].lowest, b[k].lowest), std::max(a[k].highest, b[k].highest),
              a[k].divisor};
  }
  return map;
}

Box image(const AccessMap& map, const Box& cells) {
  Box elements;
  for (const auto& [axis, scale, lowest, highest, divisor] : map) {
    const std::int64_t first = scale == 0 ? 0 : scale * cells.lower[axis];
    const std::int64_t last = scale == 0 ? 0 : scale * (cells.upper[axis] - 1);
    elements.lower.push_back(quotient_down((scale < 0 ? last : first) + lowest, divisor));
    elements.upper.push_back(quotient_down((scale < 0 ? first : last) + highest, divisor) + 1);
  }
  return elements;
}

Box preimage(const AccessMap& map, Box cells, const Box& elements) {
  for (int k = 0; k < std::ssize(map); ++k) {
    const auto& [axis, scale, lowest, highest, divisor] = map[k];
    // Between these lies scale * coord(axis).
    const std::int64_t from = elements.lower[k] * divisor - highest;
    const std::int64_t to = elements.upper[k] * divisor - 1 - lowest;
    if (elements.extent(k) == 0 || (scale == 0 && (from > 0 || to < 0))) return {cells.lower, cells.lower};
    if (scale == 0) continue;
    cells.lower[axis] = std::max(cells.lower[axis], quotient_up(scale > 0 ? from : to, scale));
    cells.upper[axis] = std::min(cells.upper[axis], quotient_down(scale > 0 ? to : from, scale) + 1);
  }
  return cells;
}

}  // namespace weft::detail
