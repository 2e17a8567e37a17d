#include <cmath>
#include <limits>
#include <random>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

constexpr int math_samples = 1201;  // odd, so that a repeat of them falls into other lanes

/// The edges, then by turns any bit pattern, the unit interval, and the ranges in which results overflow.
std::vector<Scalar> math_arguments(DType type, bool second) {
  const std::array edges{0.0,   -0.0,    1.0,  -1.0,    2.0,      -3.0,      0.5,
                         1e-40, -5e-324, 3e38, 1.7e308, HUGE_VAL, -HUGE_VAL, 0.0 + NAN};
  std::vector<Scalar> values;
  values.reserve(math_samples);
  for (std::size_t i = 0; i < edges.size() * edges.size(); ++i) {
    values.push_back(Scalar(edges[second ? i / edges.size() : i % edges.size()]).cast(type));
  }
  for (const double near_overflow : {88.7, 89.4, -103.9, 127.99, 709.7, 710.4, -745.0, 1023.99, 171.6, 35.04, 26.5}) {
    values.push_back(Scalar(near_overflow).cast(type));
  }
  std::mt19937_64 random(second ? 2 : 1);
  while (values.size() < math_samples) {
    const double unit = static_cast<double>(random() >> 11) * 0x1p-52 - 1;
    const std::array choices{Scalar::from_bits(type, random()), Scalar(unit), Scalar(1 + unit * 1e-4),
                             Scalar(unit * 10), Scalar(unit * (type == f32 ? 110 : 760))};
    values.push_back(choices[random() % choices.size()].cast(type));
  }
  return values;
}

struct MathCase {
  std::string_view name;
  Expr formula;
  long double (*exact)(long double, long double);
};

std::vector<MathCase> math_cases(const Expr& x, const Expr& y) {
#define WEFT_UNARY_CASE(name, accuracy) {#name, name(x), [](long double a, long double) { return std::name(a); }},
#define WEFT_BINARY_CASE(name, accuracy) \
  {#name, name(x, y), [](long double a, long double b) { return std::name(a, b); }},
  return {WEFT_UNARY_MATH(WEFT_UNARY_CASE) WEFT_BINARY_MATH(WEFT_BINARY_CASE)};
#undef WEFT_UNARY_CASE
#undef WEFT_BINARY_CASE
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(math_functions)

BOOST_AUTO_TEST_CASE(all_are_within_4_ulp_and_the_same_in_every_cell) {
  for (const DType type : {f32, f64}) {
    const std::vector<Scalar> xs = math_arguments(type, false), ys = math_arguments(type, true);
    Pointwise cells(2 * math_samples);
    const Expr x = cells.input(type, xs), y = cells.input(type, ys);
    const std::vector<MathCase> cases = math_cases(x, y);
    for (const MathCase& function : cases) cells.output(type, function.formula);
    const auto results = cells.run();
    for (std::size_t f = 0; f < cases.size(); ++f) {
      double worst = 0;
      int at = 0;
      bool repeats = true;
      for (int i = 0; i < math_samples; ++i) {
        const double error = ulps_from(results[f][i], cases[f].exact(xs[i].as<double>(), ys[i].as<double>()));
        if (error > worst) std::tie(worst, at) = std::pair(error, i);
        repeats = repeats && same_bits(results[f][i], results[f][i + math_samples]);
      }
      BOOST_CHECK_MESSAGE(worst <= 4, type << ' ' << cases[f].name << " of " << xs[at] << " (" << ys[at] << ") is "
                                           << results[f][at] << ", off by " << worst << " ulp");
      BOOST_CHECK_MESSAGE(repeats, type << ' ' << cases[f].name << " differs between cells");
    }
  }
}

BOOST_AUTO_TEST_CASE(lgamma_keeps_its_digits_near_its_negative_zeros) {
  std::vector<Scalar> xs;
  for (const double zero :
       {-2.4570247382208006, -2.7476826467274127, -3.1435808883499800, -3.9552942848585979, -8.0000248002706820}) {
    for (double distance = 1e-15; distance < 20; distance *= 1.5)
      xs.insert(xs.end(), {zero - distance, zero + distance});
  }
  Pointwise cells(std::ssize(xs));
  cells.output(f64, lgamma(cells.input(f64, xs)));
  const std::vector<Scalar> results = cells.run().front();
  for (std::size_t i = 0; i < xs.size(); ++i) {
    BOOST_CHECK_MESSAGE(ulps_from(results[i], lgammal(xs[i].as<double>())) <= 4, xs[i] << " gives " << results[i]);
  }
}

BOOST_AUTO_TEST_CASE(constants_symbols_and_fields_give_the_same_bits) {
  Pointwise cells(19);
  const Symbol symbol("symbol");
  const Expr field = cells.input(f64, {0.7312});
  cells.set(symbol, 0.7312);
  for (const Expr& x : {field, Expr(symbol), Expr(0.7312)}) {
    for (const Expr& value : {sin(x), exp(x), log(x), tanh(x), pow(x, 2.4), erf(x)}) cells.output(f64, value);
  }
  const auto results = cells.run();
  for (std::size_t i = 6; i < results.size(); ++i) WEFT_CHECK(results[i] == results[i % 6]);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
