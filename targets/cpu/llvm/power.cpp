// With |x| = 2^e m and s = (m - 1) / (m + 1),
//
//   |x|^y = 2^t    where    t = y e + (2 y / ln 2) atanh(s)    and    atanh(s) = s + s^3 / 3 + s^5 / 5 + ...
//
// An error in t is a relative error of the result, and t reaches a thousand. So the first two terms of the series are
// exact sums of two floats. What depends on a constant y alone folds away, and that changes no bit.
#include "weft/targets/cpu/llvm/power.hpp"

#include <cmath>
#include <numbers>
#include <vector>

namespace weft::detail {
namespace {

using llvm::Value;

struct FloatFormat {
  int fraction_bits;
  int bias;
  int last_atanh_power;  ///< what follows it is under a quarter of an ulp of the result, for the largest t
  int exp2_degree;       ///< likewise
};

constexpr FloatFormat single_format{.fraction_bits = 23, .bias = 127, .last_atanh_power = 11, .exp2_degree = 7};
constexpr FloatFormat double_format{.fraction_bits = 52, .bias = 1023, .last_atanh_power = 23, .exp2_degree = 13};

class PowerEmitter {
 public:
  PowerEmitter(IrBuilder& builder, llvm::Type* type)
      : builder_(builder),
        type_(type),
        words_(type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()))),
        is_single_(type->getScalarType()->isFloatTy()),
        format_(is_single_ ? single_format : double_format) {}

  Value* power(Value* x, Value* y) {
    // Beyond this, every exponent is even, and takes any base but 1 out of range.
    const double huge = std::ldexp(1, format_.fraction_bits + 12);
    y = choose(less(number(huge), y), number(huge), choose(less(y, number(-huge)), number(-huge), y));
    Value* result = with_sign(power_of_positive(magnitude(x), y), x, y);
    Value* is_one = builder_.CreateAnd(builder_.CreateFCmpUNO(y, y), equal(x, number(1)));
    return choose(builder_.CreateOr(equal(y, number(0)), is_one), number(1), result);
  }

 private:
  struct Sum {
    Value* high;
    Value* low;
  };

  Value* power_of_positive(Value* x, Value* y) {
    const auto [e, m] = split(x);
    const Sum series = atanh_for(m);
    const Sum constant = exactly(2 / std::numbers::ln2_v<long double>);
    Sum scale = product(y, constant.high);
    scale.low = fma(y, constant.low, scale.low);
    const Sum whole = product(y, e);

    Value* t = fma(scale.high, add(series.high, series.low), whole.high);
    Value* rounder = number(std::ldexp(1.5, format_.fraction_bits));
    Value* rounded = add(t, rounder);  // whose last bits are the nearest integer
    Value* rest = add(fma(scale.high, series.high, subtract(whole.high, subtract(rounded, rounder))),
                      fma(scale.high, series.low, fma(scale.low, series.high, whole.low)));
    Value* usual = scaled(exp2_near_zero(rest), bits_of(rounded));

    Value* infinity = number(HUGE_VAL);
    Value* is_regular = builder_.CreateAnd(less(number(0), x), less(x, infinity));
    t = choose(is_regular, t, multiply(subtract(x, number(1)), multiply(y, infinity)));
    Value* extreme = multiply(t, infinity);
    return choose(less(magnitude(t), number(format_.bias + 2 * format_.fraction_bits)), usual,
                  choose(less(extreme, number(0)), number(0), extreme));
  }

  Value* with_sign(Value* result, Value* x, Value* y) {
    const auto is_whole = [&](Value* value) {
      return equal(builder_.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, value), value);
    };
    Value* is_odd = builder_.CreateAnd(is_whole(y), builder_.CreateNot(is_whole(multiply(y, number(0.5)))));
    Value* is_negative = builder_.CreateAnd(less(x, number(0)), less(number(-HUGE_VAL), x));
    result = choose(is_odd, builder_.CreateCopySign(result, x), result);
    return choose(builder_.CreateAnd(is_negative, builder_.CreateNot(is_whole(y))), number(NAN), result);
  }

  /// e and m, with m between the roots of 1/2 and 2.
  std::pair<Value*, Value*> split(Value* x) {
    const int shift = format_.fraction_bits;
    const double unit = std::ldexp(1, shift);  // from here on, floats count in ones
    Value* is_denormal = less(x, number(std::ldexp(1, 1 - format_.bias)));
    Value* least = bits_of(number(std::numbers::sqrt2 / 2));
    Value* bits = builder_.CreateAdd(bits_of(choose(is_denormal, multiply(x, number(unit)), x)),
                                     builder_.CreateSub(bits_of(number(1)), least));
    Value* biased = float_of(builder_.CreateOr(builder_.CreateLShr(bits, shift), bits_of(number(unit))));
    return {subtract(biased, choose(is_denormal, number(unit + format_.bias + shift), number(unit + format_.bias))),
            float_of(builder_.CreateAdd(builder_.CreateAnd(bits, (std::uint64_t{1} << shift) - 1), least))};
  }

  Sum atanh_for(Value* m) {
    Value* f = subtract(m, number(1));
    Value* reciprocal = builder_.CreateFDiv(number(1), add(m, number(1)));
    Value* s = multiply(f, reciprocal);
    Value* s_error = multiply(fma(builder_.CreateFNeg(s), f, fma(s, number(-2), f)), reciprocal);
    const Sum square = product(s, s);
    Value* z = square.high;
    Sum cube = product(s, z);
    cube.low = fma(s, square.low, cube.low);

    const Sum third = exactly(1.0L / 3);
    Value* high = fma(cube.high, third.high, s);
    Value* low = fma(cube.low, third.high, fma(cube.high, third.high, subtract(s, high)));
    low = fma(s_error, fma(z, add(z, number(1)), number(1)), low);  // times the derivative
    std::vector<Value*> coefficients;
    for (int power = 5; power <= format_.last_atanh_power; power += 2) coefficients.push_back(number(1.0L / power));
    return {high, fma(cube.high, fma(z, polynomial(coefficients, z), third.low), low)};
  }

  /// By Taylor's series, up to a half.
  Value* exp2_near_zero(Value* r) {
    std::vector<Value*> coefficients;
    long double coefficient = 1;
    for (int power = 1; power <= format_.exp2_degree; ++power) {
      coefficient *= std::numbers::ln2_v<long double> / power;
      coefficients.push_back(number(coefficient));
    }
    return fma(r, polynomial(coefficients, r), number(1));
  }

  /// Times 2 to the integer in the last bits of `n`. Each half of that is within the range of exponents.
  Value* scaled(Value* value, Value* n) {
    const auto raised = [&](Value* factor, Value* by) {
      return float_of(builder_.CreateAdd(bits_of(factor), builder_.CreateShl(by, format_.fraction_bits)));
    };
    Value* half = builder_.CreateLShr(n, 1);
    return multiply(raised(value, half), raised(number(1), builder_.CreateSub(n, half)));
  }

  /// Estrin's scheme has a short chain. The constant term comes last, so that one rounding alone is of its size.
  Value* polynomial(const std::vector<Value*>& coefficients, Value* x) {
    std::vector<Value*> terms(coefficients.begin() + 1, coefficients.end());
    for (Value* power = x; terms.size() > 1; power = multiply(power, power)) {
      std::vector<Value*> pairs;
      for (std::size_t k = 0; k < terms.size(); k += 2)
        pairs.push_back(k + 1 < terms.size() ? fma(terms[k + 1], power, terms[k]) : terms[k]);
      terms = std::move(pairs);
    }
    return fma(terms.front(), x, coefficients.front());
  }

  Sum product(Value* a, Value* b) {
    Value* high = multiply(a, b);
    return {high, fma(a, b, builder_.CreateFNeg(high))};
  }

  [[nodiscard]] double nearest(long double value) const {
    return is_single_ ? static_cast<float>(value) : static_cast<double>(value);
  }
  [[nodiscard]] Value* number(long double value) const { return llvm::ConstantFP::get(type_, nearest(value)); }
  [[nodiscard]] Sum exactly(long double value) const { return {number(value), number(value - nearest(value))}; }

  Value* add(Value* a, Value* b) { return builder_.CreateFAdd(a, b); }
  Value* subtract(Value* a, Value* b) { return builder_.CreateFSub(a, b); }
  Value* multiply(Value* a, Value* b) { return builder_.CreateFMul(a, b); }
  Value* fma(Value* a, Value* b, Value* c) {
    return builder_.CreateIntrinsic(llvm::Intrinsic::fma, {type_}, {a, b, c});
  }
  Value* magnitude(Value* a) { return builder_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a); }
  Value* less(Value* a, Value* b) { return builder_.CreateFCmpOLT(a, b); }
  Value* equal(Value* a, Value* b) { return builder_.CreateFCmpOEQ(a, b); }
  Value* choose(Value* condition, Value* a, Value* b) { return builder_.CreateSelect(condition, a, b); }
  Value* bits_of(Value* a) { return builder_.CreateBitCast(a, words_); }
  Value* float_of(Value* bits) { return builder_.CreateBitCast(bits, type_); }

  IrBuilder& builder_;
  llvm::Type* type_;
  llvm::Type* words_;
  bool is_single_;
  FloatFormat format_;
};

}  // namespace

Value* emit_power(IrBuilder& builder, Value* base, Value* exponent) {
  // Reassociation would cancel the errors that it carries.
  const IrBuilder::FastMathFlagGuard guard(builder);
  builder.clearFastMathFlags();
  return PowerEmitter(builder, base->getType()).power(base, exponent);
}

}  // namespace weft::detail
