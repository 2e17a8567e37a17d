#include <cfloat>
#include <cmath>
#include <random>

#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

/// Adds one list of terms in each way that has code of its own: into a symbol, along rows and across them.
class SumsEveryWay {
 public:
  explicit SumsEveryWay(const CreateKernelConfig& config = {}) {
    const std::vector<Assignment> sums{set_sum(total_, along_()), set_sum(rows_(), along_())};
    const Assignment across = set_sum(columns_(), across_());
    CreateKernelConfig interpreted = config;
    interpreted.jit = interpreter_jit();
    kernels_.emplace_back(build(sums, config), build({across}, config));
    kernels_.emplace_back(compile(create_kernel(sums, interpreted)), compile(create_kernel(across, interpreted)));
  }

  /// The terms are spread among zeros, so that lanes and threads meet them at different times.
  [[nodiscard]] Verdict give(const std::vector<double>& terms, double expected) const {
    const std::int64_t gap = 300 / std::ssize(terms) + 1;
    const std::int64_t length = gap * std::ssize(terms);
    constexpr std::int64_t width = 5;
    const auto term = [&](std::int64_t position) { return position % gap == 0 ? terms[position / gap] : 0; };
    const Array along = filled({length, 1}, {}, [&](const Index& at) { return term(at[0]); });
    const Array across =
        filled({width, length}, {}, [&](const Index& at) { return term((at[1] + 67 * at[0]) % length); });
    for (const auto& [first, second] : kernels_) {
      const Array rows({1}), columns({width});
      std::vector<Scalar> sums{first({{along_, along}, {rows_, rows}}).scalar(total_)};
      second({{across_, across}, {columns_, columns}});
      sums.emplace_back(rows.read<double>()(0));
      for (int column = 0; column < width; ++column) sums.emplace_back(columns.read<double>()(column));
      const auto wrong = std::ranges::find_if(sums, [&](Scalar sum) { return sum != Scalar(expected); });
      if (wrong == sums.end()) continue;
      Verdict verdict(false);
      verdict.message() << "sum " << wrong - sums.begin() << " is " << *wrong << ", not " << Scalar(expected);
      return verdict;
    }
    return true;
  }

 private:
  Field along_{"along", 2}, across_{"across", 2};
  Field rows_{"rows", 1, {.axes = {1}}}, columns_{"columns", 1, {.axes = {0}}};
  Symbol total_{"total"};
  std::vector<std::pair<Kernel, Kernel>> kernels_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(sums)

BOOST_AUTO_TEST_CASE(terms_within_79_bits_add_exactly_and_round_once) {
  __extension__ using Whole = __int128;
  const SumsEveryWay sums;
  std::mt19937_64 random(5);
  for (int exponent = -1074; exponent < 930; exponent += 53) {
    std::vector<double> terms;
    Whole exact = 0;
    for (int count = exponent % 2 == 0 ? 7 : 700; count > 0; --count) {
      const Whole term = Whole{static_cast<std::int64_t>(random()) >> 11} << random() % 27;
      exact += term;
      terms.push_back(std::ldexp(static_cast<double>(term), exponent));
    }
    BOOST_TEST(sums.give(terms, std::ldexp(static_cast<double>(exact), exponent)), "at 2^" << exponent);
  }
}

BOOST_AUTO_TEST_CASE(ties_cancellation_and_the_ends_of_the_range) {
  const SumsEveryWay sums;
  BOOST_TEST(sums.give({1, 0x1p-53}, 1));
  BOOST_TEST(sums.give({1 + 0x1p-52, 0x1p-53}, 1 + 0x1p-51));
  BOOST_TEST(sums.give({-1, -0x1p-53, -0x1p-110}, -1 - 0x1p-52));
  BOOST_TEST(sums.give({0x1p-20, 1e16, 3, -1e16}, 3 + 0x1p-20));
  BOOST_TEST(sums.give({-0.0, 0.1, -0.1}, 0.0));
  BOOST_TEST(sums.give({DBL_MAX, DBL_MAX, -DBL_MAX}, DBL_MAX));
  BOOST_TEST(sums.give({DBL_MAX, 0x1p969}, DBL_MAX));
  BOOST_TEST(sums.give({-DBL_MAX, -0x1p970}, -HUGE_VAL));
  BOOST_TEST(sums.give({DBL_TRUE_MIN, DBL_MIN, -3 * DBL_TRUE_MIN}, DBL_MIN - 2 * DBL_TRUE_MIN));
  BOOST_TEST(sums.give({DBL_TRUE_MIN, 1e-200, 1e300, 1}, 1e300));
}

// Below 32 the lowest bin counts in 2^-114, and from there on in 2^-74.
BOOST_AUTO_TEST_CASE(each_term_is_rounded_by_the_largest_wherever_that_stands) {
  const SumsEveryWay sums;
  BOOST_TEST(sums.give({0x1p-80, 0x3p-76, 0x3p-75, 31, -31}, 0x1p-80 + 0x9p-76));
  BOOST_TEST(sums.give({0x1p-80, 0x3p-76, 0x3p-75, 32, -32}, 0x3p-74));
  BOOST_TEST(sums.give({32, -32, 0x1p-80, 0x3p-76, 0x3p-75}, 0x3p-74));
  BOOST_TEST(sums.give({0x1p-80, 3, 0x1p45, -0x1p45}, 3));
}

BOOST_AUTO_TEST_CASE(infinities_and_nan_come_through) {
  const SumsEveryWay sums;
  BOOST_TEST(sums.give({1, HUGE_VAL, -DBL_MAX, -DBL_MAX}, HUGE_VAL));
  BOOST_TEST(sums.give({-HUGE_VAL, 1e300, -HUGE_VAL}, -HUGE_VAL));
  BOOST_TEST(sums.give({HUGE_VAL, 1, -HUGE_VAL}, NAN));
  BOOST_TEST(sums.give({1, -NAN, 1e300}, NAN));
}

BOOST_AUTO_TEST_CASE(flushed_terms_and_results_are_zero) {
  const SumsEveryWay sums({.flush_denormals = true});
  BOOST_TEST(sums.give({DBL_MIN / 2, DBL_MIN / 2, DBL_MIN}, DBL_MIN));
  BOOST_TEST(sums.give({DBL_MIN, -1.5 * DBL_MIN}, -0.0));
  BOOST_TEST(sums.give({1.5 * DBL_MIN, -DBL_MIN, DBL_MIN}, 1.5 * DBL_MIN));
}

// The term all but fills the highest bin, so 2^24 of them would overflow a 64-bit count.
BOOST_AUTO_TEST_CASE(one_thread_adds_any_number_of_terms) {
  constexpr std::int64_t count = (1 << 24) + 12'345;
  const double term = 31.999;
  const Symbol total("total");
  CreateKernelConfig config{.sweep = Sweep{0}};
  const Kernel in_turn = build({set_sum(total, where(coord(0) >= 0, term, 0))}, config);
  BOOST_TEST(in_turn({}, {.box = Box{{0}, {count}}}).get<double>(total) == count * term);

  const Field columns("columns", 1, {.axes = {0}});
  const Array sums({1});
  build({set_sum(columns(), where(coord(1) >= 0, -term, 0))})({{columns, sums}}, {.box = Box{{0, 0}, {1, count}}});
  WEFT_CHECK(holds(sums, constant(-count * term)));
}

BOOST_AUTO_TEST_CASE(a_kernel_that_is_cut_where_its_indices_wrap_rounds_once) {
  constexpr int n = 128;
  const Field u("u", 2);
  const Symbol total("total");
  const Expr rolled = u.at(floor_mod(coord(0) + 1, n), coord(1));
  Simulation sim = simulate({stage(set_sum(total, rolled + 0 * u()))}, {n, n});
  sim.fill(u, where(coord(1) > 0 || coord(0) > 1, 0.25, where(coord(0) == 0, 0x1p70, -0x1p70)));
  sim.run();
  BOOST_TEST(sim.get<double>(total) == (n * n - 2) * 0.25);
  if (on_cpu()) WEFT_CHECK(plan_says(sim, "is cut into"));
}

BOOST_AUTO_TEST_CASE(fast_math_adds_plainly) {
  const Field in("in", 1);
  const Symbol total("total");
  const Kernel kernel = build({set_sum(total, in())}, {.math = Math::Fast});
  BOOST_TEST(kernel({{in, filled({99}, {}, [](const Index& at) { return at[0]; })}}).get<double>(total) == 4851);
  BOOST_TEST(kernel.code(Code::Source).find(on_cpu() ? "weft_make_room" : "weft_bins") == std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
