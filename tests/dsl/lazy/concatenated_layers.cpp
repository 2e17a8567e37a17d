// Thin pieces that become the ghost layers of a large tensor.
#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(device_concatenated_layers)

BOOST_AUTO_TEST_CASE(a_lid_on_a_wrapped_tensor_need_not_repeat) {
  constexpr std::int64_t n = 70;
  const LazyContext context(default_device());
  const Tensor wrapped = pad(context.thaw(filled({n, n})), {1, 0}, PadMode::Wrap);
  const Tensor closed = concatenate({wrapped, context.arange(n + 2)[{Slice{}, new_axis}]}, 1);
  const auto expected = [](const Index& at) -> double {
    return at[1] == n - 1 ? static_cast<double>(at[0]) : scattered_at((at[0] + n - 1) % n, at[1] + 1);
  };
  BOOST_CHECK(holds(context.freeze(closed[{Slice{}, Slice{1}}]), expected));
}

BOOST_AUTO_TEST_CASE(a_layer_may_read_its_tensor_along_the_face) {
  constexpr std::int64_t n = 70;
  const LazyContext context(default_device());
  const Tensor u = context.thaw(filled({n, n}));
  const Tensor shifted = pad(u, {0, {0, 1}}, PadMode::Edge)[{Slice{0, 1}, Slice{1}}];
  const auto expected = [](const Index& at) {
    return at[0] == 0 ? scattered_at(0, std::min(at[1] + 1, n - 1)) : scattered_at(at[0] - 1, at[1]);
  };
  BOOST_CHECK(holds(context.freeze(concatenate({shifted, u})), expected));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
