#include "tests/support/elements.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace weft::test {

void for_each_point(const Box& box, const std::function<void(const Index&)>& visit) {
  if (box.empty()) return;
  Index point = box.lower;
  while (true) {
    visit(point);
    int axis = 0;
    for (; axis < box.rank() && ++point[axis] == box.upper[axis]; ++axis) point[axis] = box.lower[axis];
    if (axis == box.rank()) return;
  }
}

Scalar read_element(const Buffer& buffer, const Index& element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, buffer.address(element), size_of(buffer.dtype));
  return Scalar::from_bits(buffer.dtype, bits);
}

void write_element(const Buffer& buffer, const Index& element, Scalar value) {
  const std::uint64_t bits = value.cast(buffer.dtype).bits();
  std::memcpy(buffer.address(element), &bits, size_of(buffer.dtype));
}

bool same_bits(Scalar a, Scalar b) {
  return a == b || (a.dtype() == b.dtype() && std::isnan(a.as<double>()) && std::isnan(b.as<double>()));
}

double ulps_from(Scalar value, long double exact) {
  const long double got = value.as<double>();
  if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) && std::isnan(exact) ? 0 : HUGE_VAL;
  const bool single = value.dtype() == f32;
  const int digits = single ? 24 : 53;
  const int highest = single ? 128 : 1024;
  // Infinity stands one step above the largest number.
  const long double top = std::ldexp(1.0L, highest);
  exact = std::clamp(exact, -top, top);
  const int exponent = std::clamp(exact == 0 ? -highest : std::ilogb(exact), 2 - highest, highest - 1);
  const long double ulps = std::ldexp(std::abs(std::clamp(got, -top, top) - exact), digits - 1 - exponent);
  return static_cast<double>(std::min(ulps, 1e300L));
}

}  // namespace weft::test
