// `^` is C++'s exclusive or, but many write it for a power.
#pragma once

#include "weft/dsl/text/value.hpp"

namespace weft::detail::text {

struct CaretContext {
  bool may_be_saved = false;  ///< by Weft, which spells any exclusive or of formulas with a `^` between blanks
  bool is_in_loop = false;    ///< where a name takes many numbers in turn, so that 2 or 10 among them says nothing
};

/// Throws if `left ^ right` reads as a power, as `10^-3` and `x^2` do.
void check_is_no_power(const Value& left, const Span& caret, const Value& right, CaretContext context);

}  // namespace weft::detail::text
