// Gradients of compiled array functions, against exact ones and central differences.
#include "tests/support/kernels.hpp"

namespace weft::test {

struct ArraySlopes {
  LazyContext context{{}, {.jit = interpreter_jit()}};

  [[nodiscard]] Tensor wavy(const Index& shape, double phase) const {
    return reshape(1 + 0.5 * sin(phase + 1.7 * context.arange(shape.product())), shape);
  }

  [[nodiscard]] double number(const Tensor& tensor) const { return context.freeze(tensor).read<double>()(); }

  /// For a function of two tensors, which returns one.
  template <class Compiled>
  void check(const Compiled& function, const Tensor& x, const Tensor& y) const {
    const Tensor weights = wavy(function(x, y).shape(), 3), dx = wavy(x.shape(), 4), dy = wavy(y.shape(), 5);
    const auto [by_x, by_y] = vjp(function, weights, x, y);
    constexpr double h = 1e-6;
    const Tensor difference = function(x + h * dx, y + h * dy) - function(x - h * dx, y - h * dy);
    BOOST_TEST(number(sum(by_x * dx) + sum(by_y * dy)) == number(sum(weights * difference)) / (2 * h),
               boost::test_tools::tolerance(1e-7));
  }
};

BOOST_FIXTURE_TEST_SUITE(array_gradients, ArraySlopes)

BOOST_AUTO_TEST_CASE(grad_is_by_the_first_argument) {
  const auto energy = context.compile([](const Tensor& x, const Tensor& k) { return sum(k * x * x); });
  const Tensor x = context.arange(4.0);
  BOOST_TEST(holds(context.freeze(grad(energy, x, 3.0)), {0, 6, 12, 18}));
  BOOST_TEST(holds(context.freeze(grad(energy, x + 1, 0.5)), {1, 2, 3, 4}));
  BOOST_TEST(number(std::get<1>(vjp(energy, 2.0, x, 3.0))) == 28);
}

BOOST_AUTO_TEST_CASE(containers_get_gradients_like_them) {
  using Pair = std::pair<Tensor, Tensor>;
  const auto function =
      context.compile([](const Pair& pair, const Tensor& index) { return Pair{pair.first, pair.first[{index}] * 2}; });
  const Tensor x = context.arange(3.0), index = context.arange(4) / 2 > 0.7;
  const auto [by_pair, by_index] = vjp(function, Pair{x, 1.0}, Pair{x, x}, where(index, 2, 0));
  BOOST_TEST(holds(context.freeze(by_pair.first), {4, 1, 6}));
  BOOST_TEST(holds(context.freeze(by_pair.second + x), {0, 1, 2}));
  BOOST_TEST(by_index.shape() == Index{4});
}

BOOST_AUTO_TEST_CASE(shaping_and_reductions_agree_with_differences) {
  const auto shaping = context.compile([](const Tensor& x, const Tensor& y) {
    const Tensor joined = concatenate({roll(x, 2, {0}) * transpose(y), pad(x, {{1, 2}, 0}, PadMode::Edge)});
    return reshape(joined * joined, {-1}) / max(y) + sum(cumsum(x, 1) * mean(x, {0}));
  });
  check(shaping, wavy({5, 4}, 0), wavy({4, 5}, 1));
  check(context.compile([](const Tensor& x, const Tensor& y) { return tanh(matmul(x, y) / 70); }), wavy({3, 70}, 0),
        wavy({70, 2}, 1));
}

BOOST_AUTO_TEST_CASE(loops_agree_with_differences) {
  const auto step = context.compile([](const Tensor& u, const Tensor& k) {
    return u + k * (roll(u, 1, {0}) * roll(u, -1, {1}) - u * u) / 8 + 0.125;
  });
  check(step.repeated(3), wavy({64, 64}, 0), wavy({64}, 1));
  check(step.repeated_while([](const Tensor& u) { return mean(u) < 1.4; }, 100), wavy({6, 5}, 0), wavy({5}, 1));
}

BOOST_AUTO_TEST_CASE(a_loop_carries_the_rim_that_it_leaves_alone) {
  const auto step = context.compile([](const Tensor& u, const Tensor& k) {
    const Slice inner{1, -1};
    return u.with(inner, u[inner] + k[inner] * u[Slice{2}] * (u[Slice{0, -2}] - 1) / 8);
  });
  check(step.repeated(3), wavy({4200}, 0), wavy({4200}, 1));
}

BOOST_AUTO_TEST_CASE(a_loop_may_change_the_shape_of_its_state_at_first) {
  const auto step = context.compile([](const Tensor& u, const Tensor& k) { return u * cos(u * k); });
  for (const int passes : {0, 1, 3}) {
    const auto [by_u, by_k] =
        vjp(context.compile([](const Tensor& u, const Tensor& k) { return u * k; }).repeated(passes), 1.0, 3.0,
            2 * context.ones({2}));
    BOOST_TEST(number(by_u) == (passes == 0 ? 1 : 2 << passes));
    BOOST_TEST(number(sum(by_k)) == passes * (3 << passes));
  }
  check(step.repeated(3), wavy({}, 0), wavy({9}, 1));
}

BOOST_AUTO_TEST_CASE(scatters_with_indices_that_recur_agree_with_differences) {
  const Tensor rows = context.arange(6) * context.arange(6) % 5;
  const auto scatter = context.compile(
      [&](const Tensor& x, const Tensor& y) { return x.with(rows, y * x[rows]) * x.with_added(rows, y * y); });
  check(scatter, wavy({5}, 0), wavy({6}, 1));
  check(scatter, wavy({5, 3}, 0), wavy({6, 3}, 1));
}

BOOST_AUTO_TEST_CASE(an_eager_context_and_a_wrong_cotangent_are_refused) {
  const auto twice = [](const Tensor& x) { return 2 * x; };
  const EagerContext eager;
  BOOST_TEST(refused("lazy context", [&] { static_cast<void>(grad(eager.compile(twice), eager.ones({3}))); }));
  BOOST_TEST(
      refused("'vjp'", [&] { static_cast<void>(vjp(context.compile(twice), context.ones({4}), context.ones({3}))); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
