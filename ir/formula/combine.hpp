#pragma once

#include <cstdint>
#include <string_view>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft::detail {

/// How a reduction joins two values. Lowering makes a float sum over cells a `binned_sum`, whose terms may come in any
/// order: see ir/kernel/binned_sum.hpp. Joining two of those with `op_of` would round, so they need a Total.
enum class Combine : std::uint8_t { sum, product, min, max, any, all, binned_sum };

std::string_view name_of(Combine combine);
Op op_of(Combine combine);

/// The result over no values.
Scalar identity_of(Combine combine, DType type);

}  // namespace weft::detail
