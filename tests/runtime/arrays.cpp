#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <set>
#include <utility>
#include <vector>

#include "tests/runtime/helpers.hpp"
#include "weft/runtime/array_storage.hpp"

BOOST_AUTO_TEST_SUITE(arrays)
using namespace weft;
using namespace weft::test;

namespace {

template <class G>
concept GivesPointer = requires(G&& guard) { std::forward<G>(guard).data(); };
static_assert(GivesPointer<Guard<double>&> && !GivesPointer<Guard<double>> && !GivesPointer<const Guard<double>>);

std::uintptr_t number_of(const void* address) { return std::bit_cast<std::uintptr_t>(address); }

double overhead(const Array& array) {
  return static_cast<double>(array.bytes()) /
         static_cast<double>(array.shape().product() * array.components().product() * size_of(array.dtype()));
}

}  // namespace

BOOST_AUTO_TEST_CASE(cover_their_ghosts_from_their_origin_and_start_as_zeros) {
  const Array array({4, 3}, {.dtype = i16, .components = {2}, .ghost = {1, 2}, .origin = {10, -5}});
  BOOST_TEST(array.box() == (Box{{9, -7}, {15, 0}}));
  BOOST_TEST((array.shape() == Index{4, 3} && array.components() == Index{2} && array.origin() == Index{10, -5}));
  const auto guard = array.read<std::int16_t>();
  for_each_element(guard.view().buffer().box, [&](const Index& at) { BOOST_TEST(guard(at) == 0); });
  BOOST_TEST(guard.data() == &guard(9, -7, 0));
}

BOOST_AUTO_TEST_CASE(give_every_element_its_own_place) {
  for (const Layout layout : {Layout::Planar, Layout::Interleaved}) {
    for (const Index& shape :
         std::vector<Index>{{}, {0}, {1}, {7}, {5, 0}, {1, 9}, {256, 3}, {13, 5, 3}, {2, 3, 1, 2}}) {
      for (const Index& components : std::vector<Index>{{}, {3}, {2, 2}}) {
        const Array array = labelled(shape, {.components = components, .ghost = shape.size() % 2, .layout = layout});
        BOOST_TEST(has_labels(array));
        BOOST_TEST(has_labels(Array::copy_of(array)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(put_components_slowest_or_fastest) {
  BOOST_TEST((Array({16, 4}, {.components = {3}}).read<double>().strides() == Index{1, 16, 64}));
  const Array interleaved({16, 4}, {.components = {3}, .layout = Layout::Interleaved});
  BOOST_TEST((Array::copy_of(interleaved).read<double>().strides() == Index{3, 48, 1}));
}

BOOST_AUTO_TEST_CASE(align_the_first_cell_of_every_row) {
  for (const int width : {16, 30, 100, 1001}) {
    const Array array({width, 40, 9}, {.dtype = f32, .components = {2}, .ghost = 3});
    const auto guard = array.read<float>();
    for (const Index& at : {Index{0, 0, 0, 0}, Index{0, 1, 0, 0}, Index{0, -3, 2, 1}}) {
      BOOST_TEST(number_of(guard.address(at)) % 64 == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(stay_near_their_payload_with_rows_that_suit_gpus) {
  const std::vector<Array> large{Array({384, 384, 384}, {.ghost = 1}),
                                 Array({384, 384, 384}, {.dtype = f32, .ghost = 4}),
                                 Array({512, 512, 512}, {.dtype = f32, .ghost = 4}),
                                 Array({160, 160, 160}, {.components = {19}, .ghost = 1}),
                                 Array({256, 256, 256}, {.dtype = f32, .components = {19}, .ghost = 1}),
                                 Array({512, 512, 80}, {.ghost = 2}),
                                 Array({1024, 1024, 80}),
                                 Array({256, 256, 256})};
  for (const Array& array : large) {
    BOOST_TEST(overhead(array) <= 1.15);
    const Index strides = detail::storage_of(array).layout().strides;
    for (int dimension = 1; dimension < strides.size(); ++dimension) {
      BOOST_TEST(strides[dimension] * size_of(array.dtype()) % 128 == 0);
      BOOST_TEST(strides[dimension] * size_of(array.dtype()) % 2048 != 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(do_not_pad_thin_rows) {
  for (const Index& shape :
       std::vector<Index>{{3, 1'000'000}, {1, 100}, {1, 1, 100'000}, {9, 300, 300}, {1'000'000, 1}}) {
    BOOST_TEST(overhead(Array(shape)) < 1.01);
  }
}

BOOST_AUTO_TEST_CASE(start_at_different_places_in_a_page_when_large) {
  std::set<std::uintptr_t> offsets;
  for (int count = 0; count < 4; ++count) {
    const Array array({600, 600});
    const auto guard = array.read_write<double>();
    BOOST_TEST(guard(599, 599) == 0);
    offsets.insert(number_of(guard.data()) % 4096);
  }
  BOOST_TEST(offsets.size() == 4);
}

BOOST_AUTO_TEST_CASE(refuse_bad_options) {
  CHECK_REFUSED("'shape'", Array({4, -1}));
  CHECK_REFUSED("'shape'", Array({1, 1, 1, 1, 1, 1, 1}));
  CHECK_REFUSED("'shape'", Array({1L << 40, 1L << 40}));
  CHECK_REFUSED("'ghost'", Array({4}, {.ghost = -1}));
  CHECK_REFUSED("'ghost'", Array({4, 4}, {.ghost = {1, 1, 1}}));
  CHECK_REFUSED("'origin'", Array({4}, {.origin = INT64_MAX}));
  CHECK_REFUSED("'components'", Array({4}, {.components = {0}}));
  CHECK_REFUSED("no room", Array({1L << 24, 1L << 24}).read<double>());
}

BOOST_AUTO_TEST_CASE(guards_check_types_and_coordinates) {
  const Array array({4, 3}, {.components = {2}, .ghost = 1});
  CHECK_REFUSED("'f32'", array.read<float>());
  CHECK_REFUSED("outside", array.read<double>()(5, 0, 0));
  CHECK_REFUSED("outside", array.read<double>()(0, -2, 0));
  CHECK_REFUSED("outside", array.read<double>()(0, 0, -1));
  CHECK_REFUSED("2 coordinates", array.read<double>()(0, 0));
  CHECK_REFUSED("stride", array.read<double>().stride(3));
}

BOOST_AUTO_TEST_CASE(guards_allow_many_readers_or_one_writer) {
  const Array array({4});
  {
    const auto reader = array.read<double>();
    BOOST_TEST(array.read<double>()(0) == 0);
    CHECK_REFUSED("guard reads", array.read_write<double>());
  }
  auto writer = array.read_write<double>();
  auto moved = std::move(writer);
  CHECK_REFUSED("guard writes", array.read<double>());
  CHECK_REFUSED("'u'", detail::storage_of(array).check(detail::Intent::read, "u"));
  moved = Array({1}).read_write<double>();
  BOOST_TEST(moved(0) == 0);
  BOOST_CHECK_NO_THROW(static_cast<void>(array.overwrite<double>()));
}

BOOST_AUTO_TEST_CASE(a_stamp_notices_the_next_write) {
  using enum detail::Intent;
  const Array array({4});
  detail::ArrayStorage& storage = detail::storage_of(array);
  storage.acquire({}, read_write, "u");
  BOOST_TEST(storage.ready_on_host(read_write));
  const std::uint64_t stamp = storage.stamp();
  BOOST_TEST((storage.ready_on_host(read) && !storage.ready_on_host(read_write)));
  BOOST_TEST(array.read<double>()(0) == 0);
  BOOST_TEST(!storage.written_since(stamp));
  storage.acquire({}, read_write, "u");
  BOOST_TEST((storage.written_since(stamp) && storage.ready_on_host(read_write)));
}

BOOST_AUTO_TEST_CASE(copies_keep_ghosts_that_the_source_lacks) {
  const Array array = labelled({3, 2}, {.ghost = 1});
  const std::vector<double> values{1, 2, 3, 4, 5, 6};
  array.copy_from(View(values.data(), {3, 2}, {.order = Order::C}));
  BOOST_TEST(array.read<double>()(2, 0) == 5);
  BOOST_TEST(array.read<double>()(-1, 0) == label_of({-1, 0}));

  std::vector<double> out(6);
  array.copy_to(View(out.data(), {3, 2}, {.order = Order::Fortran}));
  BOOST_TEST(out == (std::vector<double>{1, 3, 5, 2, 4, 6}));
  CHECK_REFUSED("must agree", array.copy_from(Array({2, 3})));
  CHECK_REFUSED("const", array.copy_to(View(values.data(), {3, 2}, {.order = Order::C})));
}

BOOST_AUTO_TEST_CASE(copies_may_overlap) {
  std::vector<double> values{1, 2, 3, 4, 5};
  Array::borrow(View(values)).copy_from(View(&values.back(), {5}, {.strides = {-1}}));
  BOOST_TEST(values == (std::vector<double>{5, 4, 3, 2, 1}));
}

BOOST_AUTO_TEST_CASE(adopted_memory_is_deleted_once_after_its_last_guard) {
  std::vector<double> values{1, 2};
  int deletions = 0;
  {
    const auto guard = Array::adopt(View(values), [&] { ++deletions; }).read<double>();
    BOOST_TEST((guard.data() == values.data() && deletions == 0));
  }
  BOOST_TEST(deletions == 1);
  CHECK_REFUSED("const", Array::borrow(View(std::as_const(values))).read_write<double>());
}

BOOST_AUTO_TEST_CASE(can_be_made_by_threads_in_a_forked_child) {
  const auto large_array_works = [] { return Array({1000, 1000}).read<double>()(999, 999) == 0; };
  BOOST_REQUIRE(large_array_works());
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(large_array_works() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
}

BOOST_AUTO_TEST_CASE(devices_have_names) {
  BOOST_TEST(Device::parse("cpu") == Device::host());
  BOOST_TEST(Device::parse(" CUDA:1\r\n") == Device(Target::Cuda, 1));
  BOOST_TEST(Device::parse("hip") == Device(Target::Hip, 0));
  for (const char* text : {"", "gpu", "hip:", "hip:-1", "cuda:1x", "cpu:1"})
    CHECK_REFUSED("not a device", Device::parse(text));
  BOOST_TEST(available_devices().front() == Device::host());
}

BOOST_AUTO_TEST_CASE(a_missing_gpu_is_reported_with_the_library_that_was_asked) {
  const Array array = labelled({3});
  CHECK_REFUSED("libcuda", array.read_write<double>(Device(Target::Cuda, 99)));
  BOOST_TEST(has_labels(array));
}

BOOST_AUTO_TEST_SUITE_END()
