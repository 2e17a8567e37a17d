// Every operation on every type, against plain C++.
#include <climits>
#include <cmath>
#include <limits>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

using Wide = __int128_t;
constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr std::array integer_types{i8, i16, i32, i64, u8, u16, u32, u64};

Wide widened(Scalar value) {
  return is_signed_integer(value.dtype()) ? Wide{static_cast<std::int64_t>(value.bits())} : Wide{value.bits()};
}

Scalar wrapped(DType type, Wide value) { return Scalar::from_bits(type, static_cast<std::uint64_t>(value)); }

std::vector<Scalar> edge_values(DType type) {
  if (type == boolean) return {false, true};
  std::vector<Scalar> values;
  if (is_integer(type)) {
    const int bits = 8 * size_of(type);
    const Wide half = Wide{1} << (bits - 1);
    // The last of these tells one rounding to f32 from two.
    for (const Wide value : std::to_array<Wide>(
             {0, 1, -1, 3, -5, 7, bits - 1, bits, 100, half - 1, half, half / 3, half / 2 + (half >> 25) + 1})) {
      values.push_back(wrapped(type, value));
    }
    return values;
  }
  const double tiny = type == f64 ? 0x1p-1074 : 0x1p-149;
  for (const double value :
       {0.0,    -0.0,    1.0,    -1.5,   2.5,     0.1,  -0.4, 0.49999999999999994, 255.9,    -129.0,    8388609.0,
        0x1p31, -0x1p31, 0x1p32, 0x1p63, -0x1p64, 3e38, tiny, -3 * tiny,           infinite, -infinite, not_a_number}) {
    values.push_back(Scalar(value).cast(type));
  }
  return values;
}

/// Two inputs that run through every pair of edge values.
struct EdgePairs {
  explicit EdgePairs(DType type) : values(edge_values(type)), cells(std::ssize(values) * std::ssize(values)) {
    std::vector<Scalar> slow;
    for (const Scalar value : values) slow.insert(slow.end(), values.size(), value);
    a = cells.input(type, values);
    b = cells.input(type, slow);
  }

  void expect(const char* name, const Expr& formula, const std::function<Scalar(Scalar, Scalar)>& reference) {
    std::vector<Scalar> expected;
    for (const Scalar second : values) {
      for (const Scalar first : values) expected.push_back(reference(first, second));
    }
    cells.expect(std::string(name_of(values[0].dtype())) + " " + name, formula, expected);
  }

  std::vector<Scalar> values;
  Pointwise cells;
  Expr a;
  Expr b;
};

/// The six comparisons as the bits of one number, for formulas and for plain numbers.
template <class T>
auto comparisons(const T& a, const T& b) {
  return (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a >= b) + 32 * (a > b);
}

Wide floored_quotient(Wide a, Wide b) { return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

Verdict check_integer_operations(DType type) {
  EdgePairs pairs(type);
  const Expr &x = pairs.a, &y = pairs.b;
  const Wide bits = 8 * size_of(type);
  const auto row = [&](const char* name, const Expr& formula, const std::function<Wide(Wide, Wide)>& reference) {
    pairs.expect(name, formula, [&](Scalar a, Scalar b) { return wrapped(type, reference(widened(a), widened(b))); });
  };
#define WEFT_ROW(formula, reference) row(#formula, formula, [&](Wide a, [[maybe_unused]] Wide b) { return reference; })
  WEFT_ROW(x + y, a + b);
  WEFT_ROW(x - y, a - b);
  WEFT_ROW(x * y, Wide{static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)});
  WEFT_ROW(x / y, b == 0 ? 0 : a / b);
  WEFT_ROW(x % y, b == 0 ? 0 : a % b);
  WEFT_ROW(x / 7, a / 7);
  WEFT_ROW(x % 4, a % 4);
  WEFT_ROW(floor_div(x, y), floored_quotient(a, b));
  WEFT_ROW(floor_mod(x, y), b == 0 ? 0 : a - b * floored_quotient(a, b));
  WEFT_ROW(floor_div(x, 4), floored_quotient(a, 4));
  WEFT_ROW(floor_mod(x, 3), a - 3 * floored_quotient(a, 3));
  WEFT_ROW(-x, -a);
  WEFT_ROW(abs(x), a < 0 ? -a : a);
  WEFT_ROW(min(x, y), std::min(a, b));
  WEFT_ROW(max(x, y), std::max(a, b));
  WEFT_ROW(clamp(x, 2, 9), std::clamp<Wide>(a, 2, 9));
  WEFT_ROW(~x, ~a);
  WEFT_ROW(x & y, a & b);
  WEFT_ROW(x | y, a | b);
  WEFT_ROW(x ^ y, a ^ b);
  WEFT_ROW(x << y, b < 0 || b >= bits ? 0 : a << b);
  WEFT_ROW(x >> y, a >> (b < 0 || b >= bits ? bits : b));
  WEFT_ROW(where(x, y, 5), a != 0 ? b : 5);
  WEFT_ROW(!x + 2 * (x && y) + 4 * (x || y), !a + 2 * (a && b) + 4 * (a || b));
  WEFT_ROW(comparisons(x, y), comparisons(a, b));
#undef WEFT_ROW
  return pairs.cells.check();
}

template <class T>
T lesser(T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class T>
Verdict check_float_operations() {
  EdgePairs pairs(dtype_of<T>);
  const Expr &x = pairs.a, &y = pairs.b;
  const auto row = [&](const char* name, const Expr& formula, T (*reference)(T, T)) {
    pairs.expect(name, formula, [&](Scalar a, Scalar b) { return reference(a.as<T>(), b.as<T>()); });
  };
#define WEFT_ROW(formula, reference) row(#formula, formula, [](T a, [[maybe_unused]] T b) -> T { return reference; })
  WEFT_ROW(x + y, a + b);
  WEFT_ROW(x - y, a - b);
  WEFT_ROW(x * y, a * b);
  WEFT_ROW(x / y, a / b);
  WEFT_ROW(x / 3, a / 3);
  WEFT_ROW(x + 0.0, a + 0);
  WEFT_ROW(x * 0.0, a * 0);
  WEFT_ROW(x * -0.0, a * -T{0});
  WEFT_ROW(0.0 - x, 0 - a);
  WEFT_ROW(x * 0.1, a * T{0.1});
  WEFT_ROW(-x, -a);
  WEFT_ROW(abs(x), std::abs(a));
  WEFT_ROW(min(x, y), lesser(a, b));
  WEFT_ROW(max(x, y), -lesser(-a, -b));
  WEFT_ROW(min(x, 0.0), lesser<T>(a, 0.0));
  WEFT_ROW(min(-0.0, x), lesser<T>(a, -0.0));
  WEFT_ROW(max(0.0, x), -lesser<T>(-a, -0.0));
  WEFT_ROW(max(x, -0.0), -lesser<T>(-a, 0.0));
  WEFT_ROW(clamp(x, -1, 2), lesser<T>(-lesser<T>(-a, 1), 2));
  WEFT_ROW(fmin(x, y), std::isnan(a) ? b : std::isnan(b) ? a : lesser(a, b));
  WEFT_ROW(fdim(x, y), std::fdim(a, b));
  WEFT_ROW(fma(x, y, x), std::fma(a, b, a));
  WEFT_ROW(x * y + y, std::fma(a, b, b));
  WEFT_ROW(y - x * x, std::fma(-a, a, b));
  WEFT_ROW(x * x - y * y, a * a - b * b);
  WEFT_ROW(sqrt(x), std::sqrt(a));
  WEFT_ROW(floor(x), std::floor(a));
  WEFT_ROW(ceil(x), std::ceil(a));
  WEFT_ROW(trunc(x), std::trunc(a));
  WEFT_ROW(round(x), std::round(a));
  WEFT_ROW(rint(x), std::nearbyint(a));
  WEFT_ROW(copysign(x, where(isnan(y), 1, y)), std::copysign(a, std::isnan(b) ? 1 : b));
  WEFT_ROW(isnan(x) + 2 * isinf(x) + 4 * isfinite(x), std::isnan(a) + 2 * std::isinf(a) + 4 * std::isfinite(a));
  WEFT_ROW(where(x < 20, not_a_number, 20), a < 20 ? NAN : 20);
  WEFT_ROW(comparisons(x, y), comparisons(a, b));
#undef WEFT_ROW
  return pairs.cells.check();
}

/// A cast to anything but 16-bit floats, through long double, which holds every value exactly.
Scalar reference_cast(Scalar value, DType to) {
  const bool from_float = is_float(value.dtype());
  const long double exact = from_float ? value.as<double>() : static_cast<long double>(widened(value));
  if (to == boolean) return exact != 0;
  if (to == f32) return static_cast<float>(exact);
  if (to == f64) return static_cast<double>(exact);
  if (!from_float) return wrapped(to, widened(value));
  const long double top = std::ldexp(1.0L, 8 * size_of(to) - (is_signed_integer(to) ? 1 : 0));
  const long double bottom = is_signed_integer(to) ? -top : 0;
  return wrapped(to, std::isnan(exact) ? 0 : static_cast<Wide>(std::clamp(exact, bottom, top - 1)));
}

/// The value of a 16-bit float's bits, from the definition. The pattern of infinity counts as the next power of two.
double value_of_half(DType type, int bits) {
  const int fraction_bits = type == f16 ? 10 : 7;
  const int exponent = bits >> fraction_bits;
  const int fraction = (bits & ((1 << fraction_bits) - 1)) + (exponent > 0 ? 1 << fraction_bits : 0);
  return std::ldexp(fraction, std::max(exponent, 1) - (type == f16 ? 15 : 127) - fraction_bits);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(operations)

BOOST_AUTO_TEST_CASE(integers_wrap_and_never_trap) {
  for (const DType type : integer_types) WEFT_CHECK(check_integer_operations(type));
}

BOOST_AUTO_TEST_CASE(floats_follow_ieee) {
  WEFT_CHECK(check_float_operations<float>());
  WEFT_CHECK(check_float_operations<double>());
}

BOOST_AUTO_TEST_CASE(min_and_max_pass_a_signalling_nan_on) {
  for (const int lanes : {0, 1}) {
    Pointwise cells(5);
    const Expr x = cells.input(bf16, {Scalar::from_bits(bf16, 0x7F81)}), k = cast(f32, coord(0));
    for (const Expr& formula : {min(x, k), max(x, k), min(x, 0), max(x, -0.0), max(1, x)})
      cells.expect("NaN", isnan(formula), {true});
    CreateKernelConfig config;
    if (lanes == 1 && on_cpu()) config.cpu_optim = CpuOptimConfig{.lanes = 1};
    WEFT_CHECK(cells.check(config));
  }
}

BOOST_AUTO_TEST_CASE(booleans_combine_and_count) {
  EdgePairs pairs(boolean);
  const Expr &x = pairs.a, &y = pairs.b;
  pairs.cells.expect("and", x && y, {false, false, false, true});
  pairs.cells.expect("or", x | !y, {true, true, false, true});
  pairs.cells.expect("xor", x ^ y, {false, true, true, false});
  pairs.cells.expect("not", ~x, {true, false});
  pairs.cells.expect("where", where(x, y, !y), {true, false, false, true});
  pairs.cells.expect("sum", x + y, {0, 1, 1, 2});
  pairs.cells.expect("comparisons", comparisons(x, y), {22, 56, 11, 22});
  WEFT_CHECK(pairs.cells.check());
}

BOOST_AUTO_TEST_CASE(every_type_casts_to_every_other) {
  for (const DType from : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64}) {
    const std::vector<Scalar> values = edge_values(from);
    Pointwise cells(67);
    const Expr x = cells.input(from, values);
    for (const DType to : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64}) {
      std::vector<Scalar> expected = values;
      for (Scalar& value : expected) value = reference_cast(value, to);
      cells.expect(std::string(name_of(from)) + " to " + std::string(name_of(to)), cast(to, x), expected);
    }
    WEFT_CHECK(cells.check());
  }
}

BOOST_AUTO_TEST_CASE(sixteen_bit_stores_round_once_to_nearest_even) {
  for (const DType half : {f16, bf16}) {
    const int infinity = half == f16 ? 0x7C00 : 0x7F80;
    std::vector<Scalar> singles, doubles, rounded, loaded;
    const auto add = [&](int bits, double value, double nudge) {
      for (const int sign : {1, -1}) {
        singles.emplace_back(static_cast<float>(sign * value * (1 + nudge * 0x1p-14)));
        doubles.emplace_back(sign * value * (1 + nudge * 0x1p-50));
        rounded.push_back(Scalar::from_bits(half, bits | (sign < 0 ? 0x8000 : 0)));
        loaded.emplace_back(static_cast<float>(sign * (bits == infinity ? infinite : value_of_half(half, bits))));
      }
    };
    for (int bits = 0; bits < infinity; bits += bits < 9 || bits > infinity - 200 ? 1 : 127) {
      const double tie = (value_of_half(half, bits) + value_of_half(half, bits + 1)) / 2;
      add(bits, value_of_half(half, bits), 0);
      add(bits, tie, -1);
      add(bits + bits % 2, tie, 0);
      add(bits + 1, tie, 1);
    }
    Pointwise cells(std::ssize(rounded));
    const Expr single = cells.input(f32, singles);
    cells.expect("from f32", single, rounded);
    cells.expect("from f64", cells.input(f64, doubles), rounded);
    cells.expect("to f32", cells.input(half, rounded), loaded);
    cells.expect("there and back", cast(half, single), loaded);
    cells.expect("NaN", cells.input(f32, {Scalar::from_bits(f32, 0x7FFFFFFF), Scalar::from_bits(f32, 0x7F800001)}),
                 {Scalar::from_bits(half, 0x7FFF)});
    cells.expect("a product of -0", cells.input(f32, {-0.0F}) * abs(single), {Scalar::from_bits(half, 0x8000)});
    WEFT_CHECK(cells.check());
  }
}

BOOST_AUTO_TEST_CASE(the_folder_agrees_with_run_time) {
  Pointwise cells(6);
  for (const bool folded : {true, false}) {
    const auto number = [&](auto value) {
      return folded ? cast(dtype_of<decltype(value)>, value) : cells.input(dtype_of<decltype(value)>, {value});
    };
    cells.expect("-5 % 3", number(-5) % 3, {-2});
    cells.expect("floor_mod(-5, 3)", floor_mod(number(-5), 3), {1});
    cells.expect("INT_MIN / -1", number(INT_MIN) / number(-1), {INT_MIN});
    cells.expect("7 / 2", number(7) / 2, {3});
    cells.expect("7 / 0", number(7) / 0, {0});
    cells.expect("1.75", cast(i32, number(1.75)), {1});
    cells.expect("1e30", cast(i32, number(1e30)), {INT_MAX});
    cells.expect("-236 / 0", number(-236.0) / 0.0, {-infinite});
    cells.expect("0 * inf", 0 * number(infinite), {not_a_number});
    cells.expect("min", min(number(not_a_number), 1), {not_a_number});
  }
  cells.expect("literals", Expr(-5) % 3 + floor_mod(-5, 3) + Expr(7) / 2, {2});
  cells.expect("float literals", Expr(-236.0) / 0.0, {-infinite});
  WEFT_CHECK(cells.check());
}

BOOST_AUTO_TEST_CASE(enumerators_are_literals_and_the_standard_min_does_not_intrude) {
  using std::clamp, std::max, std::min;
  enum Flag : std::uint8_t { fluid = 1, wall = 2 };
  const Field flags("flags", 1, {.dtype = u8}), u("u", 1), out("out", 1);
  const Array result({2});
  build({out() = where(flags() == wall, max(u(), u(1)), min(u(), u(1)) + clamp(u(), u(), u())) + fluid})(
      {{flags, listed(u8, {2, 1})},
       {u, filled({2}, {.ghost = 1}, [](const Index& at) { return 10 + at[0]; })},
       {out, result}});
  WEFT_CHECK(holds(result, {12, 23}));
}

BOOST_AUTO_TEST_CASE(types_meet_as_documented) {
  Pointwise cells(3);
  const Expr three = cells.input(i32, {3}), single = cells.input(f32, {0.1F});
  cells.expect("an integer and a float", three * single, {3 * 0.1F});
  cells.expect("a float literal, stored to f32", three * 0.3, {3 * 0.3F});
  cells.expect("the same, stored to f64", three * 0.3, {3 * 0.3});
  cells.expect("the same, meeting f32", three * 0.3 / single, {static_cast<double>(3 * 0.3F / 0.1F)});
  cells.expect("integer division comes first", three / 2 * 1.0, {1.0});
  cells.expect("a store rounds", cells.input(f64, {0.1}), {0.1F});
  cells.expect("u8 and i8 meet in i16", cells.input(u8, {255}) + cells.input(i8, {127}), {382});
  cells.expect("u32 and i32 compare as numbers", cells.input(u32, {UINT_MAX}) > cells.input(i32, {-1}), {true});
  cells.expect("a negative mask", cells.input(u8, {255}) & ~2, {253});
  cells.expect("a narrow count", cells.input(u32, {1U << 18}) & (1 << cells.input(u8, {18})), {1U << 18});
  cells.expect("a literal keeps u8", cells.input(u8, {250}) + 10, {4});
  WEFT_CHECK(cells.check());
}

BOOST_AUTO_TEST_CASE(math_modes_decide_about_fma) {
  for (const Math math : {Math::Default, Math::Strict, Math::Fast}) {
    Pointwise cells(9);
    const Expr x = cells.input(f64, {1 + 0x1p-30});
    if (math != Math::Fast) {
      cells.expect("x * x - 1", x * x - 1, {math == Math::Strict ? 0x1p-29 : 0x1p-29 + 0x1p-60});
      cells.expect("no reassociation", x + 1e30 - 1e30, {0.0});
    }
    cells.expect("NaN", isnan(cells.input(f64, {not_a_number}) + x), {true});
    cells.expect("infinity", cells.input(f64, {infinite}) * x, {infinite});
    WEFT_CHECK(cells.check({.math = math}));
  }
}

BOOST_AUTO_TEST_CASE(each_kernel_has_its_own_floating_point_mode) {
  const Field in("in", 2, {.dtype = f32}), out("out", 2, {.dtype = f32});
  CreateKernelConfig config;
  if (on_cpu()) config.cpu_optim = CpuOptimConfig{.threads = 2};
  const Array small = filled({33, 64}, {.dtype = f32}, constant(0x1p-126)), result({33, 64}, {.dtype = f32});
  for (const bool flush : {true, false, true}) {
    config.flush_denormals = flush;
    build({out() = in() * 0.25}, config)({{in, small}, {out, result}});
    WEFT_CHECK(holds(result, constant(flush ? 0 : 0x1p-128)));
    const volatile double smallest = 0x1p-1022;
    WEFT_CHECK(smallest / 4 * 4 == 0x1p-1022);
  }
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
