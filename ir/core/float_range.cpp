#include "weft/ir/core/float_range.hpp"

#include <cmath>

#include "weft/ir/core/float_mode.hpp"

namespace weft::detail {

bool is_lost_in(DType type, Scalar value) {
  if (!is_float(type) || type == f64 || type == value.dtype()) return false;
  const FloatModeScope mode(false);
  const auto before = value.as<double>();
  const auto after = value.cast(type).as<double>();
  return after != before && (after == 0 || std::isinf(after));
}

}  // namespace weft::detail
