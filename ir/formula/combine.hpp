#pragma once

#include <cstdint>
#include <string_view>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft::detail {

/// How a reduction joins two values.
enum class Combine : std::uint8_t { sum, product, min, max, any, all };

std::string_view name_of(Combine combine);
Op op_of(Combine combine);

/// The result over no values.
Scalar identity_of(Combine combine, DType type);

}  // namespace weft::detail
