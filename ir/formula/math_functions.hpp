// The <cmath> functions that are accurate to a few ulp rather than exact. A row here makes the word in the language,
// the operation, and its evaluation on every target.
//
// The second column is SLEEF's accuracy suffix, in tenths of an ulp: the quickest form within 4 ulp. It is empty where
// SLEEF has no such function or covers only part of the range of its arguments; the CPU then calls the C library lane
// by lane.
#pragma once

#define WEFT_UNARY_MATH(ROW) \
  ROW(sin, "u35")            \
  ROW(cos, "u35")            \
  ROW(tan, "u35")            \
  ROW(asin, "u35")           \
  ROW(acos, "u35")           \
  ROW(atan, "u35")           \
  ROW(sinh, "")              \
  ROW(cosh, "")              \
  ROW(tanh, "u35")           \
  ROW(asinh, "")             \
  ROW(acosh, "")             \
  ROW(atanh, "u10")          \
  ROW(exp, "u10")            \
  ROW(exp2, "u10")           \
  ROW(expm1, "u10")          \
  ROW(log, "u35")            \
  ROW(log2, "u35")           \
  ROW(log10, "u10")          \
  ROW(log1p, "")             \
  ROW(cbrt, "u35")           \
  ROW(erf, "u10")            \
  ROW(erfc, "")              \
  ROW(tgamma, "")            \
  ROW(lgamma, "")

#define WEFT_BINARY_MATH(ROW) \
  ROW(pow, "u10")             \
  ROW(atan2, "u35")           \
  ROW(hypot, "u35")           \
  ROW(fmod, "")               \
  ROW(remainder, "")
