// How calls of GPU kernels treat memory and streams. What the kernels compute is the `kernels` suite's concern.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "tests/runtime/helpers.hpp"
#include "weft/runtime/gpu/gpu.hpp"
#include "weft/weft.hpp"

namespace {

struct GpuCalls {
  weft::Kernel kernel(const weft::Assignment& assignment, weft::CreateKernelConfig config = {}) const {
    config.target = device.target();
    return compile(weft::create_kernel({assignment}, config));
  }

  // Reads on a stream of its own, so that it waits for nothing.
  double peek(const double* address) const {
    double value = 0;
    const weft::detail::GpuHandle stream = gpu.create_stream();
    gpu.copy({weft::detail::CopyKind::download, &value, address, sizeof value}, stream.get());
    gpu.synchronize(stream.get());
    return value;
  }

  weft::Device device = weft::default_device();
  const weft::detail::Gpu& gpu = weft::detail::Gpu::of(device);
  weft::Field u{"u", 1};
  weft::Field v{"v", 1};
  weft::Kernel increment = kernel(u() = u() + 1);
  weft::Kernel twice = kernel(v() = 2 * u());
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(device_calls, GpuCalls, *boost::unit_test::precondition(weft::test::uses_gpu))
using namespace weft;
using namespace weft::test;

BOOST_AUTO_TEST_CASE(keep_the_ghosts_that_the_host_wrote) {
  const Array in = labelled({4}, {.ghost = 1});
  const Array out = labelled({4}, {.ghost = 1});
  twice({{u, in}, {v, out}});
  BOOST_TEST(out.read<double>()(3) == 2 * label_of({3}));
  BOOST_TEST((out.read<double>()(-1) == label_of({-1}) && out.read<double>()(4) == label_of({4})));
  BOOST_TEST((has_labels(in) && in.transfers().downloads == 0));
}

BOOST_AUTO_TEST_CASE(upload_borrowed_memory_once_and_give_it_back_fresh) {
  std::vector<double> values(5, 1);
  {
    const Array borrowed = Array::borrow(View(values));
    for (int step = 0; step < 10; ++step) increment({{u, borrowed}});
    BOOST_TEST((borrowed.transfers().uploads == 1 && borrowed.transfers().downloads == 0));
  }
  BOOST_TEST(values[4] == 11);
}

BOOST_AUTO_TEST_CASE(copy_host_views_in_every_call) {
  std::vector<double> values{1, 0, 2, 0};
  const BoundKernel bound =
      twice.bind({{u, View(values.data(), {2}, {.strides = {2}})}, {v, View(&values[1], {2}, {.strides = {2}})}});
  bound();
  BOOST_TEST(values == (std::vector<double>{1, 2, 2, 4}));
  values[2] = 5;
  bound();
  BOOST_TEST(values == (std::vector<double>{1, 2, 5, 10}));
}

BOOST_AUTO_TEST_CASE(let_threads_write_their_own_boxes_of_one_host_view) {
  std::vector<double> values(4);
  {
    std::vector<std::jthread> threads(4);
    for (int cell = 0; cell < 4; ++cell) {
      threads[cell] = std::jthread([&, cell] {
        for (int step = 0; step < 20; ++step) increment({{u, values}}, {.box = Box{{cell}, {cell + 1}}});
      });
    }
  }
  BOOST_TEST(values == std::vector<double>(4, 20));
}

BOOST_AUTO_TEST_CASE(refuse_host_memory_that_overlaps) {
  std::vector<double> values(5);
  const View first(values.data(), {4});
  const View second(&values[1], {4});
  CHECK_REFUSED("'v'", twice({{u, first}, {v, second}}));
  CHECK_REFUSED("'v'", twice({{u, Array::borrow(first)}, {v, Array::borrow(second)}}));
}

BOOST_AUTO_TEST_CASE(have_finished_on_device_views_unless_given_a_stream) {
  const Array array({3});
  const auto memory = array.read_write<double>(device);
  increment({{u, memory.view()}});
  BOOST_TEST(peek(memory.data()) == 1);

  const detail::GpuHandle stream = gpu.create_stream();
  increment({{u, memory.view()}}, {.stream = stream.get()});
  gpu.synchronize(stream.get());
  BOOST_TEST(peek(memory.data()) == 2);
}

BOOST_AUTO_TEST_CASE(order_arrays_across_streams) {
  const Array in({1000});
  const Array out({1000});
  for (int step = 1; step <= 3; ++step) {
    increment({{u, in}}, {.stream = gpu.create_stream().get()});
    twice({{u, in}, {v, out}}, {.stream = gpu.create_stream().get()});
    increment({{u, in}});
  }
  BOOST_TEST((in.read<double>()(999) == 6 && out.read<double>()(999) == 10));
}

BOOST_AUTO_TEST_CASE(change_nothing_when_refused) {
  const Array in = labelled({4});
  const Array out = labelled({4});
  {
    const auto writer = in.read_write<double>();
    CHECK_REFUSED("'u'", twice({{u, in}, {v, out}}));
  }
  BOOST_TEST((has_labels(out) && out.transfers().uploads == 0 && out.transfers().downloads == 0));
}

BOOST_AUTO_TEST_CASE(refuse_views_that_the_kernel_cannot_reach) {
  const Array array({4});
  const auto memory = array.read_write<double>(device);
  const Device other(device.target(), device.number() + 1);
  CHECK_REFUSED("'u'", compile(create_kernel({u() = 1}))({{u, memory.view()}}));
  CHECK_REFUSED("'v'", twice({{u, memory.view()}, {v, View(memory.data(), {4}, {.device = other})}}));
  CHECK_REFUSED("'device'", increment({{u, array}}, {.device = Device::host()}));
  void* odd = reinterpret_cast<char*>(memory.data()) + 1;
  CHECK_REFUSED("'u'", increment({{u, View(odd, f64, {2}, {.device = device})}}));
}

BOOST_AUTO_TEST_CASE(check_index_lists_that_are_on_the_device) {
  const Field cells = Field::index_list("cells", 1);
  const Kernel listed = kernel(u() = u() + 1, {.index_field = cells});
  const Array array({4});
  const Array list({2, 1}, {.dtype = i64});
  list.read_write<std::int64_t>()(1, 0) = 3;
  const BoundKernel bound = listed.bind({{u, array}, {cells, list}});
  bound();
  BOOST_TEST((array.read<double>()(3) == 1 && array.read<double>()(2) == 0));

  list.read_write<std::int64_t>()(1, 0) = 4;
  CHECK_REFUSED("'u'", bound());
  const auto memory = list.read<std::int64_t>(device);
  CHECK_REFUSED("'u'", listed({{u, array}, {cells, memory.view()}}));
}

BOOST_AUTO_TEST_CASE(are_refused_in_a_forked_child) {
  const Array array({4});
  increment({{u, array}});
  const pid_t child = fork();
  if (child == 0) _exit(is_refused("forked", [&] { increment({{u, array}}); }) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  increment({{u, array}});
  BOOST_TEST((status == 0 && array.read<double>()(3) == 2));
}

BOOST_AUTO_TEST_CASE(take_views_on_the_device_with_any_strides) {
  const Array from = labelled({64}), to({64});
  {
    const auto in = from.read<double>(device);
    const auto out = to.read_write<double>(device);
    const View every_other(in.address({1}), {20}, {.strides = {2}, .device = device});
    const View reversed(out.address({40}), {20}, {.strides = {-1}, .device = device});
    twice({{u, every_other}, {v, reversed}});
  }
  const auto result = to.read<double>();
  for (int i = 0; i < 64; ++i) BOOST_TEST(result(i) == (i > 20 && i <= 40 ? 2 * label_of({1 + 2 * (40 - i)}) : 0));
}

BOOST_AUTO_TEST_SUITE_END()
