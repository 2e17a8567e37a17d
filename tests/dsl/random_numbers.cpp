#include <Random123/philox.h>

#include <cmath>
#include <numbers>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

r123::Philox4x32::ctr_type reference_philox(const std::array<std::uint64_t, 4>& counter, std::uint64_t key) {
  const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
  return r123::Philox4x32()({{low(counter[0]), low(counter[1]), low(counter[2]), low(counter[3])}},
                            {{low(key), low(key >> 32)}});
}

double mean_product(const std::vector<Scalar>& a, const std::vector<Scalar>& b, int power = 1) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::pow(a[i].as<double>() * b[i].as<double>(), power);
  return sum / static_cast<double>(a.size());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(random_numbers)

BOOST_AUTO_TEST_CASE(bits_are_those_of_random123_for_the_cell_step_and_seed) {
  const Field out("out", 3, {.dtype = u32, .components = {4}});
  const Symbol seed("seed", u64), step("step", i64);
  const Random random(3, seed, step);
  std::vector<Assignment> stores;
  stores.reserve(4);
  for (int draw = 0; draw < 4; ++draw) stores.push_back(out()[draw] = random.bits(draw));
  const Kernel kernel = build(stores);
  const Array words({19, 3, 2}, {.dtype = u32, .components = {4}, .origin = {-5, 1'000'000, 7}});
  for (const std::uint64_t key : {std::uint64_t{0}, std::uint64_t{0xFEDCBA9876543211}}) {
    kernel({{out, words}, {seed, key}, {step, 4'000'000'000}});
    WEFT_CHECK(holds(words, [&](const Index& at) {
      const auto word = [&](int axis) { return static_cast<std::uint64_t>(at[axis]); };
      return reference_philox({word(0), word(1), word(2), 4'000'000'000}, key)[at[3]];
    }));
  }
}

BOOST_AUTO_TEST_CASE(uniform_numbers_have_the_documented_bits) {
  constexpr std::uint64_t stride = 0xD1342543DE82EF95;
  std::vector<Scalar> singles, doubles, late;
  for (std::uint64_t x = 0; x < 37; ++x) {
    singles.emplace_back(static_cast<float>(reference_philox({x, 0, 0, 9}, 42 + 9 * stride)[1] >> 8) * 0x1p-24F);
    const auto words = reference_philox({x, 0, 0, 9}, 42 + 2 * stride);
    doubles.emplace_back(static_cast<double>(std::uint64_t{words[2] >> 5} << 26 | words[3] >> 6) * 0x1p-53);
    late.emplace_back(reference_philox({x, 0, 0, 9}, 42 + (stride << 32))[0]);
  }
  Pointwise cells(37);
  cells.expect("f32", Random(1, 42, 9).uniform(f32, 5), singles);
  cells.expect("f64", Random(1, 42, 9).uniform(f64, 1), doubles);
  cells.expect("a step past 2^32", Random(1, 42, 0x100000009).bits(), late);
  // A known answer published with Random123.
  cells.expect("pi", philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0})[0],
               {0xd16cfe09U});
  WEFT_CHECK(cells.check());
}

BOOST_AUTO_TEST_CASE(draws_have_their_moments_and_are_uncorrelated) {
  constexpr int count = 10'000;
  const Random random(1, 7, 3);
  Pointwise cells(count);
  for (const DType type : {f32, f64}) {
    for (int draw = 0; draw < 3; ++draw) cells.output(type, random.normal(type, draw));
  }
  cells.output(f64, shift(random.normal(), {1}));
  const std::size_t normals = cells.output(f64, Random(1, 7, 4).normal()) + 1;
  for (const DType type : {f32, f64}) cells.output(type, (random.uniform(type) - 0.5) * std::sqrt(12.0));
  const auto draws = cells.run({.ghost_layers = 0});
  const std::vector<Scalar> ones(count, 1.0);
  const double sigma = 1 / std::sqrt(count);
  for (std::size_t i = 0; i < draws.size(); ++i) {
    BOOST_CHECK_SMALL(mean_product(draws[i], ones), 4 * sigma);
    BOOST_CHECK_SMALL(mean_product(draws[i], ones, 2) - 1, 4 * std::numbers::sqrt2 * sigma);
    BOOST_CHECK_SMALL(mean_product(draws[i], ones, 4) - (i < normals ? 3 : 1.8), 40 * sigma);
    for (std::size_t j = 0; j < i; ++j) BOOST_CHECK_SMALL(mean_product(draws[i], draws[j]), 4 * sigma);
  }
}

BOOST_AUTO_TEST_CASE(every_rank_packs_its_coordinates_into_the_counter) {
  for (const int rank : {2, 5}) {
    const Field out("out", rank, {.dtype = u32});
    const Array words(Index::filled(rank, 3), {.dtype = u32, .origin = -1});
    build({out() = Random(rank, 5).bits()})({{out, words}});
    WEFT_CHECK(holds(words, [&](const Index& at) {
      const int width = 96 / rank;
      __uint128_t cell = 0;
      for (int axis = rank - 1; axis >= 0; --axis) cell = cell << width | (at[axis] & ((1LL << width) - 1));
      const auto word = [&](int position) { return static_cast<std::uint64_t>(cell >> 32 * position); };
      return reference_philox({word(0), word(1), word(2), 0}, 5)[0];
    }));
  }
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused) {
  WEFT_CHECK_REFUSED("'seed'", Random(2, Symbol("seed")));
  WEFT_CHECK_REFUSED("'Random'", Random(7, 1));
  WEFT_CHECK_REFUSED("'draw'", Random(2, 1).uniform(f64, -1));
  WEFT_CHECK_REFUSED("'f32'", Random(2, 1).normal(i32));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
