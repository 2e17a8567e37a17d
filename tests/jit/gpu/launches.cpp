// What only GPU launches have: tiles and their ragged ends, the autotuner, and graphs.
#include "tests/jit/gpu/scoped_variable.hpp"
#include "tests/runtime/helpers.hpp"
#include "tools/bench/formulas.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/jit/gpu/gpu_jit.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::test {
namespace {

Array noisy_floats(const Index& shape, int ghost, int seed) {
  const Array array(shape, {.dtype = f32, .ghost = ghost});
  const auto guard = array.overwrite<float>();
  std::uint32_t state = seed;
  for_each_element(guard.view().buffer().box, [&](const Index& at) {
    state = state * 1664525U + 1013904223U;
    guard(at) = static_cast<float>(state >> 8U) / (1 << 24);
  });
  return array;
}

bool same_floats(const Array& a, const Array& b) {
  const auto left = a.read<float>(), right = b.read<float>();
  bool same = true;
  for_each_element(left.view().buffer().box, [&](const Index& at) { same &= left(at) == right(at); });
  return same;
}

Kernel on_gpu(std::vector<Assignment> assignments, const GpuOptimConfig& options, CreateKernelConfig config = {}) {
  config.target = default_device().target();
  config.gpu_optim = options;
  return compile(create_kernel(std::move(assignments), config));
}

// The stand-in has 16 GiB, which it would have to fill on the host.
boost::test_tools::assertion_result uses_large_gpu(boost::unit_test::test_unit_id /*unit*/) {
  const Device device = default_device();
  boost::test_tools::assertion_result result(!device.is_host() &&
                                             detail::Gpu::of(device).properties().memory_bytes > 16LL << 30);
  result.message() << "WEFT_DEVICE names no GPU with more than 16 GiB";
  return result;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_launches, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(every_cell_of_a_ragged_box_is_computed_once) {
  const bench::Formula wave = bench::wave25();
  const Field &u = wave.inputs[0], &c = wave.inputs[1];
  const Symbol cells("cells", i64);
  const std::vector<Assignment> counted{wave.assignments[0], set_sum(cells, coord(0) + 1)};
  const Kernel reference = compile(create_kernel(counted, {.jit = interpreter_jit()}));
  const Index shape{150, 5, 11};
  const Array now = noisy_floats(shape, 4, 1), speed = noisy_floats(shape, 0, 2);
  const std::vector<Box> boxes{{{0, 0, 0}, shape}, {{1, 1, 1}, {3, 2, 10}}, {{7, 0, 2}, {149, 3, 7}}};

  for (const GpuOptimConfig& options :
       std::vector<GpuOptimConfig>{{},
                                   {.cells_per_thread = {4, 2, 2}, .march = 5, .narrow_offsets = false},
                                   {.block = {24, 3, 2}, .cells_per_thread = {2, 1, 3}, .march = 1},
                                   {.cells_per_thread = {3}, .align_rows = false},
                                   {.cells_per_thread = {1}, .march = 4}}) {
    const Kernel plain = on_gpu(wave.assignments, options), counting = on_gpu(counted, options);
    const Array expected = noisy_floats(shape, 1, 3), first = Array::copy_of(expected),
                second = Array::copy_of(expected);
    for (const Box& box : boxes) {
      const Results wanted = reference({{u, now}, {c, speed}, {wave.output, expected}}, {.box = box});
      plain({{u, now}, {c, speed}, {wave.output, first}}, {.box = box});
      const Results got = counting({{u, now}, {c, speed}, {wave.output, second}}, {.box = box});
      BOOST_TEST(got.get<std::int64_t>(cells) == wanted.get<std::int64_t>(cells));
    }
    BOOST_TEST((same_floats(first, expected) && same_floats(second, expected)));
  }
}

BOOST_AUTO_TEST_CASE(tiles_along_a_sweep_keep_its_order) {
  const Field f("f", 2, {.dtype = f32});
  for (const bool backward : {false, true}) {
    const int before = backward ? 1 : -1;
    const std::vector<Assignment> smooth{f() = 0.5 * f(0, before) - 0.25 * f(0, 2 * before) + f() * f(0, -before)};
    const Sweep sweep{.axis = 1, .backward = backward};
    const Array expected = noisy_floats({11, 14}, 2, 1), actual = Array::copy_of(expected);
    compile(create_kernel(smooth, {.jit = interpreter_jit(), .sweep = sweep}))({{f, expected}});
    on_gpu(smooth, {.cells_per_thread = {4, 3}}, {.sweep = sweep})({{f, actual}});
    BOOST_TEST(same_floats(actual, expected));
  }
}

BOOST_AUTO_TEST_CASE(offsets_may_pass_2_to_the_32, *boost::unit_test::precondition(uses_large_gpu)) {
  constexpr std::int64_t side = 70'000;
  const Field f("f", 2, {.dtype = u8});
  const Symbol right("right", i64);
  const Expr label = (coord(0) + 7 * coord(1)) % 251;
  const Array array({side, side}, {.dtype = u8});
  on_gpu({f() = label}, {})({{f, array}});
  const Results counted = on_gpu({set_sum(right, where(cast(i64, f()) == label, 1, 0))}, {})({{f, array}});
  BOOST_TEST(counted.get<std::int64_t>(right) == side * side);
}

BOOST_AUTO_TEST_CASE(the_autotuner_leaves_a_kernel_in_place_right) {
  const ScopedVariable no_cache("WEFT_CACHE_MB", "0");
  const Field f("f", 2, {.dtype = f32});
  const Symbol by("by", f32);
  const Array array({70, 9}, {.dtype = f32, .ghost = 1});
  BoundKernel add = on_gpu({f() += by}, {.block = {32, 2}, .autotune = true}).bind({{f, array}, {by, 0}});
  for (const float amount : {1.0F, 10.0F}) {
    add.set(by, amount);
    add();
  }
  const auto guard = array.read<float>();
  BOOST_TEST((guard(0, 0) == 11 && guard(69, 8) == 11 && guard(-1, 0) == 0));
}

BOOST_AUTO_TEST_CASE(a_graph_replays_a_launch_and_leaves_its_sum_on_the_device) {
  const Field f("f", 1);
  const Symbol total("total");
  const Kernel kernel = on_gpu({simultaneous({f() += 1, set_sum(total, f())})}, {});
  const detail::Gpu& gpu = detail::Gpu::of(default_device());
  const Array array({3001});
  const auto guard = array.read_write<double>(gpu.device());
  Invocation invocation = detail::check_call(kernel.function(), {.buffers = {guard.view().buffer()}}).invocation;
  invocation.device = gpu.device().number();

  const std::unique_ptr<Launch> launch = kernel.executable().prepare(invocation);
  const auto& queued = dynamic_cast<const detail::GpuLaunch&>(*launch);
  const detail::GpuHandle partials = gpu.allocate(queued.partial_bytes());
  const detail::GpuHandle graph = gpu.capture([&](void* stream) { queued.enqueue(partials.get(), stream); });
  for (int step = 0; step < 3; ++step) gpu.replay(graph, guard.stream());
  detail::BinnedSum sum;
  gpu.copy({.kind = detail::CopyKind::download, .to = &sum, .from = partials.get(), .bytes = sizeof sum},
           guard.stream());
  gpu.synchronize(guard.stream());
  BOOST_TEST(sum.result(false) == 2 * 3001);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
