#include <type_traits>

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(pad_widths)

// With AVX-512, g++ 12.2 turns the bytes of {1, 0} into those of {1, 1} where it copies them at once.
BOOST_AUTO_TEST_CASE(are_not_copied_as_bytes) {
  static_assert(!std::is_trivially_copyable_v<GhostLayers::Sides>);
  LazyContext context;
  WEFT_CHECK(pad(context.zeros({4, 6}), {1, 0}, PadMode::Edge).shape() == Index{6, 6});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
