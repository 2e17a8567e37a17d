// The shapes, strides and sizes of arguments.
#include <sys/mman.h>

#include "tests/support/guarded_array.hpp"
#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

GuardedArray guarded(const Index& shape, const Placement& placement) {
  GuardedArray array(shape, placement);
  for_each_point(array.buffer().box, [&](const Index& at) { write_element(array.buffer(), at, scattered(at)); });
  return array;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(layouts)

BOOST_AUTO_TEST_CASE(no_row_length_touches_memory_outside_the_array) {
  for (const DType type : {i8, f16, f32, f64}) {
    const Field in("in", 2, {.dtype = type}), out("out", 2, {.dtype = type});
    const Symbol total("total", f64);
    const Kernel kernel = build({out() = in(-1, 0) - in(1, 0), set_sum(total, cast(f64, in()))});
    for (int length = 0; length <= 2 * 64 / size_of(type) + 1; ++length) {
      for (const bool at_start : {false, true}) {
        const GuardedArray source = guarded({length, 2}, {.dtype = type, .ghost = {1, 0}, .at_start = at_start});
        const GuardedArray result = guarded({length, 2}, {.dtype = type, .at_start = at_start});
        double sum = 0;
        for_each_point(result.buffer().box, [&](const Index& at) { sum += scattered(at); });
        WEFT_CHECK(call_guarded(kernel, {{in, source}, {out, result}}).get<double>(total) == sum);
        WEFT_CHECK(holds(result.buffer(), [](const Index& at) {
          return scattered_at(at[0] - 1, at[1]) - scattered_at(at[0] + 1, at[1]);
        }));
        WEFT_CHECK(result.canaries_intact());
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(any_strides_give_right_values) {
  const Field in("in", 2, {.components = {2}}), out("out", 2, {.components = {2}});
  const Kernel kernel = build({out()[0] = in(1, 0)[1] - in(0, -1)[0], out()[1] = coord(0) + 100 * coord(1)});
  const std::vector<Placement> placements{{.aligned = true},       {.spread = {2, 1, 1}}, {.spread = {-1, 1, 1}},
                                          {.spread = {1, -3, -1}}, {.order = {1, 0, 2}},  {.order = {2, 0, 1}},
                                          {.order = {2, 1, 0}}};
  for (Placement from : placements) {
    for (Placement to : {placements[0], from}) {
      from.components = to.components = {2};
      from.ghost = 1;
      const GuardedArray result({21, 11}, to);
      call_guarded(kernel, {{in, guarded({21, 11}, from)}, {out, result}});
      WEFT_CHECK(holds(result.buffer(), [](const Index& at) {
        if (at[2] == 1) return static_cast<double>(at[0] + 100 * at[1]);
        return scattered_at(at[0] + 1, at[1], 1) - scattered_at(at[0], at[1] - 1, 0);
      }));
      WEFT_CHECK(result.canaries_intact());
    }
  }
}

BOOST_AUTO_TEST_CASE(arrays_may_differ_in_ghosts_and_layout) {
  const Field in("in", 2, {.components = {2, 3}}), out("out", 2, {.components = {2}});
  const Kernel kernel = build({out()[0] = in()[1][2], out()[1] = in()[0][1]});
  for (const Layout layout : {Layout::Planar, Layout::Interleaved}) {
    const Array result = filled({37, 3}, {.components = {2}, .ghost = 1, .origin = {-7, 9}}, constant(99));
    kernel({{in, filled({37, 3}, {.components = {2, 3}, .ghost = {3, 0}, .origin = {-7, 9}, .layout = layout})},
            {out, result}});
    WEFT_CHECK(holds(result, [&](const Index& at) {
      return in_interior(result, at) ? scattered_at(at[0], at[1], 1 - at[2], 2 - at[2]) : 99;
    }));
  }
}

BOOST_AUTO_TEST_CASE(every_rank_runs) {
  for (const int rank : {0, 1, 3, 4, 6}) {
    const Field in("in", rank), out("out", rank);
    Index offset = Index::filled(rank, 1), shape = Index::filled(rank, 2);
    if (rank > 0) shape[0] = 5;
    const Array result(shape);
    build({out() = 2 * in(offset)})({{in, filled(shape, {.ghost = 1})}, {out, result}});
    WEFT_CHECK(holds(result, [](Index at) {
      for (std::int64_t& coordinate : at) ++coordinate;
      return 2 * scattered(at);
    }));
  }
}

BOOST_AUTO_TEST_CASE(a_slow_axis_may_be_very_long) {
  for (const Index& shape : {Index{8, 70'000}, Index{1, 1, 70'000}}) {
    const Field out("out", shape.size(), {.dtype = i32});
    const Symbol total("total", i64);
    const Array result(shape, {.dtype = i32});
    build({out() = cast(i32, coord(shape.size() - 1))})({{out, result}});
    const Results wrong = build({set_sum(total, out() != coord(shape.size() - 1))})({{out, result}});
    WEFT_CHECK(wrong.get<int>(total) == 0);
    WEFT_CHECK(result.read<int>()(shape.size() == 2 ? Index{7, 69'999} : Index{0, 0, 69'999}) == 69'999);
  }
}

BOOST_AUTO_TEST_CASE(a_conditional_store_leaves_the_other_cells_of_a_large_array) {
  const Field out("out", 2);
  constexpr int width = 1000, height = 600;
  CreateKernelConfig config;
  const Array values({width, height});
  if (on_cpu()) config.cpu_optim = CpuOptimConfig{.streaming_stores = true};
  build({out() = 7}, config)({{out, values}});
  build({when(coord(0) % 3 == 0, out() = 1)}, config)({{out, values}});
  const Guard<const double> guard = values.read<double>();
  int wrong = 0;
  for (int y = 0; y < height; ++y) {
    const double* row = guard.address({0, y});
    for (int x = 0; x < width; ++x) wrong += row[x] != (x % 3 == 0 ? 1 : 7);
  }
  WEFT_CHECK(wrong == 0);
}

BOOST_AUTO_TEST_CASE(overlapping_arguments_are_refused_and_interleaved_ones_are_not) {
  const Field in("in", 1), other("other", 1), out("out", 1);
  const Kernel kernel = build({out() = in() + other()});
  const Array memory = listed(f64, {1, 0, 3, 0, 5, 0, 7, 0});
  WEFT_CHECK_REFUSED("'out'", kernel({{in, memory}, {other, Array({8})}, {out, memory}}));
  {
    const Guard<double> guard = memory.read_write<double>(default_device());
    const auto view = [&](int first, int stride) {
      return View(guard.data() + first, {4}, {.strides = {stride}, .device = default_device()});
    };
    WEFT_CHECK_REFUSED("'out'", kernel({{in, view(0, 1)}, {other, view(0, 1)}, {out, view(3, 1)}}));
    WEFT_CHECK_REFUSED("'out'", kernel({{in, view(0, 2)}, {other, view(0, 2)}, {out, view(7, -1)}}));
    WEFT_CHECK_REFUSED("'out'", kernel({{in, view(0, 1)}, {other, view(0, 1)}, {out, view(7, 0)}}));
    kernel({{in, view(0, 2)}, {other, view(0, 0)}, {out, view(1, 2)}});
  }
  WEFT_CHECK(holds(memory, {1, 2, 3, 4, 5, 6, 7, 8}));
}

BOOST_AUTO_TEST_CASE(trailing_axes_of_a_view_serve_as_components) {
  const Field pair("pair", 1, {.components = {2}});
  const GuardedArray values = guarded({5, 2}, {.order = {1, 0}});
  call_guarded(build({pair()[1] = pair()[0]}), {{pair, values}});
  WEFT_CHECK(holds(values.buffer(), [](const Index& at) { return scattered_at(at[0], 0); }));
}

BOOST_AUTO_TEST_CASE(offsets_past_2_to_the_31_need_i64, *boost::unit_test::precondition(on_cpu)) {
  constexpr std::int64_t side = 50'000;
  void* pages = mmap(nullptr, side * side, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  BOOST_REQUIRE(pages != MAP_FAILED);
  const std::shared_ptr<std::uint8_t> bytes(static_cast<std::uint8_t*>(pages), [](void* p) { munmap(p, side * side); });
  const Field out("out", 2, {.dtype = u8});
  const std::vector<Argument> arguments{{out, View(bytes.get(), {side, side}, {.order = Order::Fortran})}};
  const std::vector<Slice> last_row{{}, Slice::at(-1)};
  WEFT_CHECK_REFUSED("'out'", build({out() = 1}, {.iteration_slice = last_row, .index_dtype = i32})(arguments));
  build({out() = 7}, {.iteration_slice = last_row})(arguments);
  WEFT_CHECK(bytes.get()[side * side - 1] == 7 && bytes.get()[side * (side - 1) - 1] == 0);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
