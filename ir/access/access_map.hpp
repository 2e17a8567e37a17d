// Which elements the cells of a kernel touch, and which cells touch an element.
//
//   access                     scale  lowest  highest  divisor
//   u(-1)                        1      -1      -1        1
//   u.at(2 * coord(0) + 1)       2       1       1        1
//   u.at(coord(0) / 2)           1       0       0        2
//   u.at(n - 1 - coord(0))      -1     n - 1   n - 1      1
//   u(k()), with a reach of 3    1      -3       3        1
//   u.at(k()), in 0:n            0       0     n - 1      1
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

constexpr std::int64_t quotient_down(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0) ? 1 : 0);
}

/// The indices floor((scale * coord(axis) + k) / divisor), for k from `lowest` to `highest`.
struct AxisAccess {
  int axis = 0;
  std::int64_t scale = 1;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::int64_t divisor = 1;

  /// Any index of that dimension of the box, whatever the cell.
  static AxisAccess anywhere_in(const Box& elements, int dimension);
};

/// One for each of a field's own axes.
using AccessMap = std::vector<AxisAccess>;

AccessMap at_offset(const Field& field, const Index& offset);
AccessMap anywhere_in(const Box& elements);

/// The subscript as a map, if in these cells it is affine in one coordinate.
std::optional<AxisAccess> affine_access(const Body& body, const Subscript& subscript, const Box& cells);

/// A map that covers both for these cells. Accesses at one ratio keep it.
AccessMap hull(const AccessMap& a, const AccessMap& b, const Box& cells);

/// The box around the elements that the cells touch.
Box image(const AccessMap& map, const Box& cells);

/// The box around those of the cells that touch some of the elements.
Box preimage(const AccessMap& map, Box cells, const Box& elements);

}  // namespace weft::detail
