#include "weft/dsl/lazy/graph/elements.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "weft/ir/access/boxes.hpp"

namespace weft::detail::graph {
namespace {

template <class T>
std::pair<Scalar, Scalar> range_of_elements(const Array& array) {
  const Guard<const T> guard = array.read<T>();
  Index rows = array.shape();
  const std::int64_t length = rows.empty() ? 1 : std::exchange(rows[0], 1);
  const std::int64_t stride = rows.empty() ? 0 : guard.stride(0);
  T lowest = std::numeric_limits<T>::max();
  T highest = std::numeric_limits<T>::min();
  for (std::int64_t row = 0; row < rows.product(); ++row) {
    const Index element = element_at(rows, row);
    const T* first = guard.address(moved({element, element}, array.origin()).lower);
    for (std::int64_t i = 0; i < length; ++i) {
      lowest = std::min(lowest, first[i * stride]);
      highest = std::max(highest, first[i * stride]);
    }
  }
  return {lowest, highest};
}

}  // namespace

Index element_at(const Index& shape, std::int64_t position) {
  Index element;
  for (const std::int64_t extent : shape) {
    element.push_back(position % extent);
    position /= extent;
  }
  return element;
}

// An element is the low bytes of a Scalar's bits.
static_assert(std::endian::native == std::endian::little);

Scalar single_element(const Array& array) {
  std::uint64_t bits = 0;
  array.copy_to(View(&bits, array.dtype(), {}));
  return Scalar::from_bits(array.dtype(), bits);
}

void set_single_element(const Array& array, Scalar value) {
  const std::uint64_t bits = value.cast(array.dtype()).bits();
  array.copy_from(View(&bits, array.dtype(), {}));
}

std::pair<Scalar, Scalar> integer_range(const Array& array) {
  switch (array.dtype()) {
    case i8: return range_of_elements<std::int8_t>(array);
    case i16: return range_of_elements<std::int16_t>(array);
    case i32: return range_of_elements<std::int32_t>(array);
    case u8: return range_of_elements<std::uint8_t>(array);
    case u16: return range_of_elements<std::uint16_t>(array);
    case u32: return range_of_elements<std::uint32_t>(array);
    case u64: return range_of_elements<std::uint64_t>(array);
    default: return range_of_elements<std::int64_t>(array);
  }
}

}  // namespace weft::detail::graph
