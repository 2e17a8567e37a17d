#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

double between(std::mt19937_64& random, double low, double high) {
  return low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
}

/// The binary logarithm of the largest number, and of the least.
double highest_log(DType type) { return type == f32 ? 128 : 1024; }
double lowest_log(DType type) { return type == f32 ? -149 : -1074; }

/// The edges, then by turns plain numbers of either sign, and those whose power is anywhere or near an end of the
/// range.
std::vector<Scalar> bases_for(DType type, double exponent) {
  std::vector<Scalar> bases;
  for (const double edge : {0.0, 1.0, 2.0, 1e-44, 5e-324, 3.4e38, 1.79e308, HUGE_VAL, 0.0 + NAN})
    bases.insert(bases.end(), {Scalar(edge).cast(type), Scalar(-edge).cast(type)});
  std::mt19937_64 random(3);
  const auto with_log = [&](double low, double high) { return std::exp2(between(random, low, high) / exponent); };
  while (bases.size() < 1500) {
    for (const double base :
         {between(random, -4, 4), between(random, 1, 1.1), with_log(lowest_log(type), highest_log(type)),
          with_log(highest_log(type) - 3, highest_log(type) + 1),
          with_log(lowest_log(type) - 1, lowest_log(type) + 60)})
      bases.push_back(Scalar(base).cast(type));
  }
  return bases;
}

Verdict are_powers(const std::vector<Scalar>& results, const std::vector<Scalar>& xs, const std::vector<Scalar>& ys) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Scalar y = ys[i % ys.size()];
    const long double exact = powl(xs[i].as<double>(), y.as<double>());
    const bool has_sign = std::isnan(exact) || std::signbit(exact) == std::signbit(results[i].as<double>());
    if (has_sign && ulps_from(results[i], exact) <= 4) continue;
    Verdict verdict(false);
    verdict.message() << y.dtype() << " pow(" << xs[i] << ", " << y << ") is " << results[i] << ", off by "
                      << ulps_from(results[i], exact) << " ulp";
    return verdict;
  }
  return true;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(powers)

BOOST_AUTO_TEST_CASE(constant_exponents_keep_4_ulp_and_the_special_values) {
  std::vector<double> exponents{0,   7,       12,       31,      32,  33,      -6,   -7,   -12,
                                -32, 1.0 / 3, -1.0 / 3, 4.0 / 3, 1.4, 1 / 1.4, 1e-9, 1e30, HUGE_VAL};
  for (int quarters = -16; quarters <= 24; ++quarters) exponents.push_back(quarters / 4.0);
  for (const DType type : {f32, f64}) {
    Pointwise cells(std::ssize(bases_for(type, 1)));
    for (const double exponent : exponents)
      cells.output(type, pow(cells.input(type, bases_for(type, exponent)), exponent));
    const auto results = cells.run();
    for (std::size_t k = 0; k < exponents.size(); ++k)
      BOOST_TEST(are_powers(results[k], bases_for(type, exponents[k]), {Scalar(exponents[k]).cast(type)}));
  }
}

// The errors of a logarithm are largest midway between powers of two, and a large exponent magnifies them.
BOOST_AUTO_TEST_CASE(large_exponents_keep_4_ulp) {
  for (const DType type : {f32, f64}) {
    std::mt19937_64 random(4);
    std::vector<Scalar> xs, ys;
    while (xs.size() < 100'000) {
      for (const double base : {between(random, 1.38, 1.45), between(random, 0.69, 0.73), between(random, 0.5, 3),
                                1 + std::exp2(between(random, -52, 0)), between(random, -2, 0)}) {
        xs.push_back(Scalar(base).cast(type));
        const double y =
            between(random, lowest_log(type) - 5, highest_log(type) + 5) / std::log2(std::abs(xs.back().as<double>()));
        ys.push_back(Scalar(base < 0 ? std::round(y) : y).cast(type));
      }
    }
    Pointwise cells(std::ssize(xs));
    cells.output(type, pow(cells.input(type, xs), cells.input(type, ys)));
    BOOST_TEST(are_powers(cells.run().front(), xs, ys));
  }
}

BOOST_AUTO_TEST_CASE(whole_powers_and_roots_have_the_interpreters_bits) {
  const std::vector<Scalar> bases = bases_for(f64, 3);
  Pointwise cells(std::ssize(bases));
  const Expr x = cells.input(f64, bases);
  for (const double exponent : {-12.0, -3.0, -1.5, -0.5, 0.25, 0.75, 2.5, 5.0, 7.0})
    cells.output(f64, pow(x, exponent));
  const auto results = cells.run(), expected = cells.run({.jit = interpreter_jit()});
  for (std::size_t k = 0; k < results.size(); ++k) BOOST_TEST(std::ranges::equal(results[k], expected[k], same_bits));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
