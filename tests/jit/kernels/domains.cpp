// Where a kernel runs.
#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

using CellTest = std::function<bool(std::int64_t x, std::int64_t y)>;

/// Whether a kernel visits exactly the given cells of a 2D array, once each.
Verdict visits(const CreateKernelConfig& config, const Array& array, const CellTest& expected,
               const CallOptions& options = {}) {
  const Field count("count", 2);
  build({count() += 1}, config)({{count, array}}, options);
  return holds(array, [&](const Index& at) { return expected(at[0], at[1]) ? 1 : 0; });
}

bool within(std::int64_t value, std::int64_t lower, std::int64_t upper) { return value >= lower && value < upper; }

/// The places of Python's range(size)[start:stop:step].
bool in_slice(std::int64_t place, std::int64_t size, std::int64_t start, std::int64_t stop, int step) {
  const auto clamped = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  return within(place, clamped(start), clamped(stop)) && (place - clamped(start)) % step == 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(domains)

BOOST_AUTO_TEST_CASE(ghosts_are_inferred_from_the_largest_offset) {
  const Field in("in", 2), out("out", 2);
  const Kernel kernel = build({out() = in(0, -2)});
  for (const int size : {3, 4, 7}) {
    const Array result({9, size});
    kernel({{in, filled({9, size})}, {out, result}});
    WEFT_CHECK(holds(result, [&](const Index& at) {
      return within(at[0], 2, 7) && within(at[1], 2, size - 2) ? scattered_at(at[0], at[1] - 2) : 0;
    }));
  }
  const Array shifted({5, 3});
  build({out(1, 0) = 1})({{out, shifted}});
  WEFT_CHECK(holds(shifted, [](const Index& at) { return at[0] >= 2 && at[1] == 1; }));
}

BOOST_AUTO_TEST_CASE(an_offset_that_wraps_needs_to_be_told_where_to_run) {
  const Field in("in", 1), out("out", 1);
  const Array result({4});
  const std::vector<Argument> arguments{{in, listed(f64, {1, 2, 3, 4})}, {out, result}};
  const Assignment rotate = out() = in(where(coord(0) == 3, -3, 1));
  WEFT_CHECK_REFUSED("'ghost_layers'", build({rotate})(arguments));
  build({rotate}, {.ghost_layers = 0})(arguments);
  WEFT_CHECK(holds(result, {2, 3, 4, 1}));
}

BOOST_AUTO_TEST_CASE(ghost_layers_count_from_the_edge_of_the_whole_array) {
  const auto array = [] { return Array({6, 4}, {.ghost = 2}); };
  WEFT_CHECK(visits({.ghost_layers = 0}, array(), [](auto, auto) { return true; }));
  WEFT_CHECK(visits({.ghost_layers = 1}, array(), [](auto x, auto y) { return within(x, -1, 7) && within(y, -1, 5); }));
  WEFT_CHECK(visits({.ghost_layers = {{0, 3}, 2}}, array(), [](auto x, auto y) { return x < 5 && within(y, 0, 4); }));
  WEFT_CHECK(visits({.ghost_layers = 9}, array(), [](auto, auto) { return false; }));
}

BOOST_AUTO_TEST_CASE(slices_mean_what_they_do_in_numpy) {
  const auto array = [] { return Array({8, 5}, {.ghost = 1, .origin = {10, 0}}); };
  const auto along_x = [&](const Slice& slice, int start, int stop) {
    return visits({.iteration_slice = {slice}}, array(), [&](auto x, auto y) {
      return in_slice(x - 10, 8, start, stop, static_cast<int>(slice.step)) && within(y, 0, 5);
    });
  };
  WEFT_CHECK(along_x({.start = -20, .stop = 100}, 0, 8));
  WEFT_CHECK(along_x({.start = -7, .step = 3}, 1, 8));
  WEFT_CHECK(along_x({.start = 5, .stop = 2}, 0, 0));
  WEFT_CHECK(along_x(Slice::at(3), 3, 4));
  WEFT_CHECK(along_x(Slice::at(-1), 7, 8));
  WEFT_CHECK_REFUSED("", along_x(Slice::at(8), 0, 0));
  WEFT_CHECK_REFUSED("step", along_x({.step = 0}, 0, 0));
  WEFT_CHECK_REFUSED("step", along_x({.step = -1}, 0, 0));
}

BOOST_AUTO_TEST_CASE(symbols_as_bounds_follow_each_call) {
  const Field count("count", 2);
  const Symbol start("start", i32), stop("stop", i64);
  const Kernel kernel = build({count() += 1}, {.iteration_slice = {{start, stop, 2}, {stop, {}, 3}}});
  for (const int from : {-99, -6, 0, 3, 40}) {
    for (const int to : {-99, -1, 0, 4, 99}) {
      const Array array({35, 8});
      BoundKernel bound = kernel.bind({{count, array}, {start, 1}, {stop, to}});
      bound.set(start, from);
      bound();
      WEFT_CHECK(holds(
          array, [&](const Index& at) { return in_slice(at[0], 35, from, to, 2) && in_slice(at[1], 8, to, 8, 3); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(bounds_may_depend_on_slower_coordinates) {
  WEFT_CHECK(
      visits({.iteration_slice = {{.start = coord(1)}}}, Array({19, 23}), [](auto x, auto y) { return x >= y; }));
  WEFT_CHECK(visits({.iteration_slice = {Slice::at(coord(1))}}, Array({9, 9}), [](auto x, auto y) { return x == y; }));
  WEFT_CHECK(visits({.iteration_slice = {{coord(1) - 3, 2 * coord(1), 3}}}, Array({19, 12}),
                    [](auto x, auto y) { return in_slice(x, 19, y - 3, 2 * y, 3); }));
}

BOOST_AUTO_TEST_CASE(a_box_replaces_ghost_layers_and_limits_a_slice) {
  const auto array = [] { return Array({8, 5}, {.ghost = 1}); };
  const CallOptions box{.box = Box{{-1, 2}, {6, 4}}};
  WEFT_CHECK(visits({.ghost_layers = 3}, array(), [](auto x, auto y) { return x < 6 && within(y, 2, 4); }, box));
  WEFT_CHECK(visits(
      {.iteration_slice = {{.start = 1, .step = 2}, {.step = 3}}}, array(),
      [](auto x, auto y) { return within(x, 1, 6) && x % 2 == 1 && y == 3; }, box));
  WEFT_CHECK(visits({}, array(), [](auto, auto) { return false; }, {.box = Box{{3, 0}, {3, 5}}}));
  WEFT_CHECK_REFUSED("'count'", visits({}, array(), {}, {.box = Box{{0, 0}, {10, 5}}}));
}

BOOST_AUTO_TEST_CASE(red_black_gauss_seidel_runs_in_place) {
  const Field u("u", 3);
  const Symbol colour("colour", i64);
  const Kernel relax =
      build({u() = (u(1, 0, 0) + u(-1, 0, 0) + u(0, 1, 0) + u(0, -1, 0) + u(0, 0, 1) + u(0, 0, -1)) / 8},
            {.iteration_slice = {{.start = (coord(1) + coord(2) + colour) % 2, .step = 2}}});
  const Array values = filled({37, 5, 4}, {.ghost = 1}), plain = Array::copy_of(values);
  const Guard<double> p = plain.read_write<double>();
  for (const int parity : {0, 1, 0}) {
    relax({{u, values}, {colour, parity}});
    for_each_point({{0, 0, 0}, {37, 5, 4}}, [&](const Index& at) {
      const auto x = at[0], y = at[1], z = at[2];
      if ((x + y + z) % 2 != parity) return;
      p(at) = (p(x + 1, y, z) + p(x - 1, y, z) + p(x, y + 1, z) + p(x, y - 1, z) + p(x, y, z + 1) + p(x, y, z - 1)) / 8;
    });
  }
  WEFT_CHECK(holds(values, [&](const Index& at) { return p(at); }));
}

BOOST_AUTO_TEST_CASE(wavefronts_give_lexicographic_gauss_seidel) {
  const Field u("u", 2);
  const Symbol front("front", i64);
  const Kernel relax = build({u() = (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)) / 4},
                             {.iteration_slice = {Slice::at(front - coord(1)), {max(front - 10, 0), front + 1}}});
  const Array values = filled({11, 9}, {.ghost = 1}), plain = Array::copy_of(values);
  for (int sum = 0; sum < 19; ++sum) relax({{u, values}, {front, sum}});
  const Guard<double> p = plain.read_write<double>();
  for_each_point({{0, 0}, {11, 9}}, [&](const Index& at) {
    const auto x = at[0], y = at[1];
    p(at) = (p(x - 1, y) + p(x + 1, y) + p(x, y - 1) + p(x, y + 1)) / 4;
  });
  WEFT_CHECK(holds(values, [&](const Index& at) { return p(at); }));
}

BOOST_AUTO_TEST_CASE(a_slice_thinner_than_the_offset_fills_ghosts_in_place) {
  const Field u("u", 2);
  const Array values = filled({19, 5}, {.ghost = {0, 2}});
  build({u(0, 2) = u()}, {.iteration_slice = {{}, {.start = -2}}})({{u, values}});
  WEFT_CHECK(holds(values, [](const Index& at) { return scattered_at(at[0], at[1] >= 5 ? at[1] - 2 : at[1]); }));
}

BOOST_AUTO_TEST_CASE(surfaces_and_profiles_are_broadcast) {
  const Field out("out", 3), surface("surface", 2, {.axes = {0, 2}}), profile("profile", 1, {.axes = {1}}),
      one("one", 0);
  const Array result({11, 3, 4});
  build({out() = surface(1, 0) * profile(-1) + one()})({{out, result},
                                                        {surface, filled({11, 4}, {.ghost = 1})},
                                                        {profile, filled({3}, {.ghost = 1})},
                                                        {one, filled({})}});
  WEFT_CHECK(holds(result, [](const Index& at) {
    return scattered_at(at[0] + 1, at[2]) * scattered_at(at[1] - 1) + scattered({});
  }));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
