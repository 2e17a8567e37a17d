// The operators of formulas. Their operands are formulas, accesses, symbols and numbers.
#pragma once

#include "weft/ir/formula/expr.hpp"

namespace weft {

Expr operator+(const Expr& a);
Expr operator-(const Expr& a);
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);

/// On integers these truncate, and give 0 for a zero divisor.
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);

Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);

/// Both sides are always evaluated. An integer counts as true unless it is 0.
Expr operator!(const Expr& a);
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);

Expr operator~(const Expr& a);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);

/// A negative count, or one of the type's width or more, shifts every bit out.
Expr operator<<(const Expr& a, const Expr& count);
Expr operator>>(const Expr& a, const Expr& count);

inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator-=(Expr& a, const Expr& b) { return a = a - b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }
inline Expr& operator/=(Expr& a, const Expr& b) { return a = a / b; }
inline Expr& operator%=(Expr& a, const Expr& b) { return a = a % b; }
inline Expr& operator&=(Expr& a, const Expr& b) { return a = a & b; }
inline Expr& operator|=(Expr& a, const Expr& b) { return a = a | b; }
inline Expr& operator^=(Expr& a, const Expr& b) { return a = a ^ b; }
inline Expr& operator<<=(Expr& a, const Expr& count) { return a = a << count; }
inline Expr& operator>>=(Expr& a, const Expr& count) { return a = a >> count; }

}  // namespace weft
