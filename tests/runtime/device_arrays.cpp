#include <algorithm>
#include <vector>

#include "tests/runtime/helpers.hpp"
#include "tests/support/stand_in.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/runtime/memory/copy.hpp"

BOOST_AUTO_TEST_SUITE(device_arrays, *boost::unit_test::precondition(weft::test::uses_gpu))
using namespace weft;
using namespace weft::test;
using detail::CopyKind;
using detail::GpuHandle;

namespace {

const detail::Gpu& gpu() { return detail::Gpu::of(default_device()); }

bool has_moved(const Array& array, int uploads, int downloads) {
  return array.transfers().uploads == uploads && array.transfers().downloads == downloads;
}

// What another library would do with a guard.
void queue_fill(const Guard<std::uint8_t>& guard, std::uint8_t value) {
  gpu().fill(guard.data(), value, guard.shape().product(), guard.stream());
}

}  // namespace

BOOST_AUTO_TEST_CASE(describe_their_gpu) {
  const detail::GpuProperties& properties = gpu().properties();
  BOOST_TEST((properties.wavefront == 32 || properties.wavefront == 64));
  BOOST_TEST((properties.architecture.starts_with("gfx") || properties.architecture.starts_with("sm_")));
  BOOST_TEST(properties.architecture.find(':') == std::string::npos);
  BOOST_TEST((properties.threads_per_block == 1024 && properties.block_limit[1] == 1024 &&
              properties.grid_limit[2] == 65'535));
  BOOST_TEST(std::ranges::count(available_devices(), default_device()) == 1);
  CHECK_REFUSED("no GPU", Device(default_device().target(), 99).model());
}

BOOST_AUTO_TEST_CASE(copy_a_thin_face_in_few_calls) {
  const Array array = filled({40, 30, 50}, {.ghost = 2});
  const Box face{{0, 3, 0}, {40, 5, 50}};
  const Guard on_host = array.read<double>();
  const std::vector<std::byte> expected = detail::packed_elements(on_host.view(), face);
  const Guard on_card = array.read<double>(default_device());
  const StandInCounts counts;
  BOOST_TEST((detail::packed_elements(on_card.view(), face) == expected));
  BOOST_TEST(counts.copies() <= 2);
}

BOOST_AUTO_TEST_CASE(report_a_full_card) {
  CHECK_REFUSED("cannot allocate", Array({1L << 22, 1L << 22}).read<double>(default_device()));
}

BOOST_AUTO_TEST_CASE(copy_only_what_is_stale) {
  const Device device = default_device();
  const Array array({9, 5}, {.components = {2}, .ghost = 1});
  static_cast<void>(array.read_write<double>(device));
  BOOST_TEST(has_moved(array, 0, 0));
  BOOST_TEST((array.read<double>()(9, 5, 1) == 0 && has_moved(array, 0, 1)));

  array.copy_from(labelled({9, 5}, {.components = {2}, .ghost = 1}));
  static_cast<void>(array.read<double>(device));
  static_cast<void>(array.read<double>(device));
  BOOST_TEST((has_labels(array) && has_moved(array, 1, 1)));
  static_cast<void>(array.read_write<double>(device));
  BOOST_TEST((has_labels(array) && has_moved(array, 1, 2)));
  static_cast<void>(array.overwrite<double>(device));
  static_cast<void>(array.overwrite<double>());
  BOOST_TEST((has_moved(array, 1, 2) && array.transfers().uploaded_bytes == array.bytes()));
  CHECK_REFUSED("host cannot touch", array.read<double>(device)(0, 0, 0));
}

BOOST_AUTO_TEST_CASE(may_be_empty_or_of_rank_0) {
  for (const Index& shape : std::vector<Index>{{}, {0}, {4, 0}}) {
    const Array array = labelled(shape);
    static_cast<void>(array.read_write<double>(default_device()));
    BOOST_TEST(has_labels(array));
  }
}

BOOST_AUTO_TEST_CASE(are_copied_where_they_are) {
  const Array array = labelled({9, 5}, {.ghost = 2});
  static_cast<void>(array.read_write<double>(default_device()));
  const Array narrower({9, 5}, {.ghost = 1});
  narrower.copy_from(array);
  BOOST_TEST((has_labels(Array::copy_of(array)) && has_labels(narrower) && has_moved(array, 1, 0)));
}

BOOST_AUTO_TEST_CASE(pass_through_every_gpu) {
  const Array array = labelled({9, 5});
  for (const Device device : available_devices()) static_cast<void>(array.read_write<double>(device));
  BOOST_TEST(has_labels(array));
}

BOOST_AUTO_TEST_CASE(order_the_streams_that_use_them) {
  const Device device = default_device();
  const Array array({64}, {.dtype = u8});
  std::vector<Array> snapshots;
  for (int step = 1; step <= 3; ++step) {
    // Each stream is destroyed with its work still queued.
    queue_fill(array.overwrite<std::uint8_t>(device, step == 2 ? nullptr : gpu().stream()), 0);
    const GpuHandle writer = gpu().create_stream();
    queue_fill(array.overwrite<std::uint8_t>(device, writer.get()), step);
    for (int readers = 0; readers < 20; ++readers) {
      const GpuHandle reader = gpu().create_stream();
      const auto from = array.read<std::uint8_t>(device, reader.get());
      const auto to = snapshots.emplace_back(Array({64}, {.dtype = u8})).overwrite<std::uint8_t>(device, reader.get());
      gpu().copy({CopyKind::on_device, to.data(), from.data(), 64}, reader.get());
    }
  }
  queue_fill(array.overwrite<std::uint8_t>(device), 9);
  BOOST_TEST(array.read<std::uint8_t>()(63) == 9);
  for (int index = 0; index < 60; ++index) BOOST_TEST(snapshots[index].read<std::uint8_t>()(63) == 1 + index / 20);
}

BOOST_AUTO_TEST_CASE(borrowed_host_memory_is_up_to_date_when_given_back) {
  std::vector<std::uint8_t> values(8, 1);
  {
    const Array array = Array::borrow(View(values));
    queue_fill(array.read_write<std::uint8_t>(default_device()), 2);
    array.flush();
    BOOST_TEST(values[7] == 2);
    values[7] = 3;
    static_cast<void>(array.read_write<std::uint8_t>(default_device()));
    BOOST_TEST(array.read<std::uint8_t>()(7) == 3);
    queue_fill(array.read_write<std::uint8_t>(default_device()), 4);
  }
  BOOST_TEST(values[7] == 4);
}

BOOST_AUTO_TEST_CASE(borrowed_memory_keeps_its_gaps_whatever_its_strides) {
  const Device device = default_device();
  const std::vector<Index> layouts{{1, 5, 15}, {6, 2, 1}, {1, 8, 32}, {2, 10, 40}, {-1, 8, -32}, {12, -3, 1}};
  for (const Index& strides : layouts) {
    for (const bool lent_by_host : {true, false}) {
      const Array memory({200});
      {
        const auto all = memory.read_write<double>(lent_by_host ? Device::host() : device);
        const Array array =
            Array::borrow(View(all.data() + 100, {5, 3, 2}, {.strides = strides, .device = all.device()}));
        const Array source = labelled({5, 3, 2});
        const auto elsewhere = source.read<double>(lent_by_host ? device : Device::host());
        array.copy_from(elsewhere.view());
        array.flush();
        static_cast<void>(array.read_write<double>(elsewhere.device()));
      }
      const auto all = memory.read<double>();
      BOOST_TEST(has_labels(View(all.data() + 100, {5, 3, 2}, {.strides = strides})));
      BOOST_TEST(std::count(all.data(), all.data() + 200, 0.0) == 200 - 30);
    }
  }
}

BOOST_AUTO_TEST_CASE(adopted_device_memory_is_deleted_after_its_work) {
  GpuHandle memory = gpu().allocate(8);
  const Array copy({8}, {.dtype = u8});
  {
    const Array array =
        Array::adopt(View(memory.get(), u8, {8}, {.device = default_device()}), [&] { memory.reset(); });
    queue_fill(array.overwrite<std::uint8_t>(default_device()), 5);
    copy.copy_from(array);
  }
  BOOST_TEST((memory == nullptr && copy.read<std::uint8_t>()(7) == 5));
}

BOOST_AUTO_TEST_CASE(graphs_run_only_when_replayed) {
  const GpuHandle memory = gpu().allocate(2);
  const GpuHandle pinned = gpu().allocate_pinned(2);
  auto* bytes = static_cast<std::uint8_t*>(memory.get());
  void* stream = gpu().stream();
  const auto second_byte = [&] {
    gpu().copy({CopyKind::download, pinned.get(), bytes, 2}, stream);
    gpu().synchronize(stream);
    return static_cast<std::uint8_t*>(pinned.get())[1];
  };
  gpu().fill(bytes, 1, 2, stream);
  const GpuHandle graph = gpu().capture([&](void* captured) {
    gpu().copy({CopyKind::on_device, bytes + 1, bytes, 1}, captured);
    gpu().fill(bytes, 7, 1, captured);
  });
  const GpuHandle start = gpu().create_event(true);
  const GpuHandle end = gpu().create_event(true);
  gpu().record(start, stream);
  for (const int expected : {1, 7}) {
    gpu().replay(graph, stream);
    BOOST_TEST(second_byte() == expected);
  }
  gpu().record(end, stream);
  BOOST_TEST(gpu().seconds_between(start, end) > 0);
  CHECK_REFUSED("mine", gpu().capture([](void*) { throw Error("mine"); }));
}

BOOST_AUTO_TEST_SUITE_END()
