#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "weft/ir/core/scalar.hpp"

namespace weft::detail {

/// Packed elements of any type, cast to T.
template <Element T>
std::vector<T> element_values(DType dtype, std::span<const char> bytes) {
  const std::size_t size = size_of(dtype);
  std::vector<T> values(bytes.size() / size);
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[k * size], size);
    values[k] = Scalar::from_bits(dtype, bits).as<T>();
  }
  return values;
}

}  // namespace weft::detail
