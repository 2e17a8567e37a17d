// `^` is C++'s exclusive or, but many write it for a power.
#pragma once

#include "weft/dsl/text/value.hpp"

namespace weft::detail::text {

/// Throws if `left ^ right` reads as a power, as `10^-3` and `x^2` do. `may_be_saved` says that Weft may have written
/// the text, which spells any exclusive or of formulas with a `^` between blanks.
void check_is_no_power(const Value& left, const Span& caret, const Value& right, bool may_be_saved);

}  // namespace weft::detail::text
