// Random formulas whose bits are the same on every target.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "tests/support/random/choices.hpp"
#include "weft/ir/formula/field.hpp"
#include "weft/ir/formula/symbol.hpp"

namespace weft::test {

/// A formula and the type that it has in a kernel.
struct Typed {
  Expr value;
  DType type;
};

/// What formulas may read.
struct Vocabulary {
  int rank = 1;
  Index reach{};                     ///< per axis, the largest offset of a read
  std::vector<Field> fields{};       ///< read by offset; at least one
  std::vector<Field> tables{};       ///< of fixed shape, read at absolute indices
  std::vector<Typed> uniforms{};     ///< the same in every cell
  std::vector<Typed> unshifted{};    ///< values that must not be shifted
  std::vector<Expr> unit_offsets{};  ///< symbols from -1 to 1
};

DType random_type(Chooser& choose);

/// A formula of exactly this type, which is not a 16-bit float. It is at most `depth` operations deep.
Expr random_formula(Chooser choose, const Vocabulary& words, DType type, int depth);

}  // namespace weft::test
