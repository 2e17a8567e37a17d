#pragma once

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft::detail {

/// Defines every operation outside OpKind::special. The operands have one type; unused ones are ignored.
Scalar evaluate(Op op, Scalar a, Scalar b = {}, Scalar c = {});

}  // namespace weft::detail
