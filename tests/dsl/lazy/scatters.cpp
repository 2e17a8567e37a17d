#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device_scatters)

BOOST_AUTO_TEST_CASE(scatters_take_recurring_indices_in_order) {
  const LazyContext context(default_device());
  const Tensor u = context.thaw(listed(f64, {1, 2, 3, 4})), at = context.thaw(listed(i32, {3, 0, -1, 3}));
  const Tensor values = context.thaw(listed(f64, {10, 20, 30, 40}));
  BOOST_CHECK(holds(context.freeze(u.with(at, values)), {20, 2, 3, 40}));
  BOOST_CHECK(holds(context.freeze(u.with_added(at, values)), {21, 2, 3, 84}));
  BOOST_CHECK(holds(context.freeze(u.with_added(context.zeros({3}, i64), 0.5)), {2.5, 2, 3, 4}));
  BOOST_CHECK(holds(context.freeze(u.with_added(Slice{1, 3}, u[Slice{0, 2}])), {1, 3, 5, 4}));
  BOOST_CHECK(holds(context.freeze(u), {1, 2, 3, 4}));
  const Tensor counts = context.zeros({2, 4}, i32).with_added({at % 2, at}, 1);
  BOOST_CHECK(holds(context.freeze(reshape(counts, {8})), {1, 0, 0, 0, 0, 0, 0, 3}));
  WEFT_CHECK_REFUSED("out of range", context.freeze(u.with(at + 1, values)));
  WEFT_CHECK_REFUSED("cannot add f64 to a tensor of i32", at.with_added(at, values));
}

BOOST_AUTO_TEST_CASE(cumulative_sums_run_along_any_axis) {
  const LazyContext context(default_device());
  const Tensor u = context.thaw(filled({7, 5}, {.dtype = i8}));
  for (const int axis : {0, 1}) {
    const auto expected = [axis](Index at) {
      double total = 0;
      for (; at[axis] >= 0; --at[axis]) total += scattered(at);
      return total;
    };
    BOOST_CHECK(holds(context.freeze(cumsum(u, axis)), expected));
  }
  BOOST_TEST(cumsum(u).dtype() == i64);
  BOOST_CHECK(holds(context.freeze(cumsum(reshape(context.arange(4), {2, 2}))), {0, 1, 3, 6}));
  // One by one, f32 would lose each of the small terms.
  const Tensor terms = context.full({101}, 1, f32).with(0, 1 << 24);
  BOOST_TEST(context.freeze(cumsum(terms)[-1]).read<float>()() == (1 << 24) + 100);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
