#include "tests/support/kernels.hpp"
#include "tests/tools/weft/exported_kernel.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(exported_strays)

BOOST_AUTO_TEST_CASE(an_index_from_data_gives_a_status_that_names_its_cell) {
  const Field index("index", 2, {.dtype = i32}), bins("bins", 1);
  const ExportedKernel count(create_kernel(when(index() >= 0, add_into(bins.at(index()), 1))),
                             "cc -std=c11 -pedantic -Wall -Wextra -Werror -shared -fPIC");
  const GuardedArguments arrays{{index, GuardedArray({3, 2}, {.dtype = i32})}, {bins, GuardedArray({2}, {})}};
  const Buffer& indices = arrays[0].second.buffer();
  for_each_point(indices.box, [&](const Index& at) { write_element(indices, at, at[0] - 1); });
  count(arrays, buffers_of(arrays), {}, {});
  write_element(indices, {2, 1}, 2);
  WEFT_CHECK_REFUSED("'bins' is out of range in cell (2, 1)", count(arrays, buffers_of(arrays), {}, {}));
  BOOST_TEST(arrays[1].second.canaries_intact());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
