// The order of assignments within a cell, and of cells within a sweep.
#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

std::vector<Index> d3q19_directions() {
  std::vector<Index> directions;  // direction 18 - q is opposite to q
  for_each_point({{-1, -1, -1}, {2, 2, 2}}, [&](const Index& c) {
    if (c[0] * c[1] * c[2] == 0) directions.push_back(c);
  });
  return directions;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(statements)

BOOST_AUTO_TEST_CASE(groups_say_which_value_is_read) {
  const Field f("f", 1, {.components = {3}});
  const Symbol kept("kept");
  const auto after = [&](const Assignment& assignment) {
    const Array cell = listed(f64, {1, 2, 3}, 3);
    build({assignment})({{f, cell}});
    return cell;
  };
  const auto c = [&](int component) { return f()[component]; };
  const Expr twice = 2 * c(0);
  WEFT_CHECK(holds(after(simultaneous({c(0) = c(1), c(1) = c(2), c(2) = c(0)})), {2, 3, 1}));
  WEFT_CHECK(holds(after(in_order({c(0) = c(1), c(1) = c(2), c(2) = c(0)})), {2, 3, 2}));
  WEFT_CHECK(holds(after(in_order({c(0) = twice, c(0) = twice, c(1) = twice})), {4, 8, 3}));
  WEFT_CHECK(holds(after(in_order({let(kept, twice), c(0) = 9, c(1) = kept, c(2) = twice})), {9, 2, 18}));
  WEFT_CHECK(holds(after(in_order({c(0) = 5, simultaneous({c(0) = c(1), c(1) = c(0)}), c(2) += c(1)})), {2, 5, 8}));
  WEFT_CHECK(holds(after(simultaneous({c(0) = 5, in_order({c(1) = c(0), c(2) = c(1)})})), {5, 1, 1}));
}

BOOST_AUTO_TEST_CASE(in_order_reads_what_the_store_rounded) {
  const Field narrow("narrow", 1, {.dtype = f32}), wide("wide", 1);
  const Array result({3});
  build({in_order({narrow() = cast(f64, 0.1), wide() = narrow()})})(
      {{narrow, Array({3}, {.dtype = f32})}, {wide, result}});
  WEFT_CHECK(holds(result, constant(0.1F)));
}

BOOST_AUTO_TEST_CASE(an_untyped_let_of_literals_has_the_default_type) {
  const Field out("out", 1);
  const Symbol tau("tau"), half("half");
  const Array result({3});
  build({let(tau, where(coord(0) > 0, 2, 4)), let(half, coord(0) / 2), out() = 1 / tau + half})({{out, result}});
  WEFT_CHECK(holds(result, {0.25, 0.5, 1.5}));
}

BOOST_AUTO_TEST_CASE(conditions_guard_stores_and_reductions) {
  const Field f("f", 1), g("g", 1);
  const Symbol total("total");
  const Array first = listed(f64, {-2, -1, 0, 1, 2}), second({5});
  const Results results = build({in_order({when(f() < 1, {f() = f() + 10, when(f() > 8, set_sum(total, f()))}),
                                           when(f() == 2, f() = 0), g() = f()})})({{f, first}, {g, second}});
  WEFT_CHECK(holds(first, {8, 9, 10, 1, 0}));
  WEFT_CHECK(holds(second, {8, 9, 10, 1, 0}));
  WEFT_CHECK(results.get<double>(total) == 19);
}

BOOST_AUTO_TEST_CASE(the_aa_pattern_streams_in_place) {
  const Field f("f", 3, {.components = {19}});
  const std::vector<Index> c = d3q19_directions();
  std::vector<Assignment> moves;
  moves.reserve(19);
  for (int q = 0; q < 19; ++q) moves.push_back(f(c[q])[q] = f(c[18 - q])[18 - q]);
  const Array values = filled({10, 3, 3}, {.components = {19}, .ghost = 1});
  build({simultaneous(moves)})({{f, values}});
  WEFT_CHECK(holds(values, [&](const Index& at) {
    const Index& d = c[at[3]];
    if (!in_interior(values, {at[0] - d[0], at[1] - d[1], at[2] - d[2]})) return scattered(at);
    return scattered_at(at[0] - 2 * d[0], at[1] - 2 * d[1], at[2] - 2 * d[2], 18 - at[3]);
  }));
}

BOOST_AUTO_TEST_CASE(sweeps_run_in_order_along_any_axis) {
  const Field f("f", 3);
  for (int axis = 0; axis < 3; ++axis) {
    for (const int direction : {1, -1}) {
      const auto along = [&](Index at, int distance) {
        at[axis] += distance * direction;
        return at;
      };
      const Index shape{19, 11, 5}, here{0, 0, 0};
      const Array values = filled(shape, {.ghost = 2}), plain = Array::copy_of(values);
      build({f() = f(along(here, -1)) - f(along(here, -2)) + f(along(here, 1))},
            {.sweep = Sweep{.axis = axis, .backward = direction < 0}})({{f, values}});
      const Guard<double> p = plain.read_write<double>();
      for_each_point({here, shape}, [&](Index at) {
        if (direction < 0) at[axis] = shape[axis] - 1 - at[axis];
        p(at) = p(along(at, -1)) - p(along(at, -2)) + p(along(at, 1));
      });
      WEFT_CHECK(holds(values, [&](const Index& at) { return p(at); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(two_sweeps_solve_tridiagonal_systems) {
  // -x[k-1] + 2 x[k] - x[k+1] = 2 with zeros at both ends has the solution (k + 1) (n - k).
  const Field c("c", 2), x("x", 2);
  const Symbol pivot("pivot");
  const Array factors({13, 20}, {.ghost = {0, 1}}), solution({13, 20}, {.ghost = {0, 1}});
  build({let(pivot, 2 + c(0, -1)), c() = -1 / pivot, x() = (2 + x(0, -1)) / pivot},
        {.sweep = Sweep{.axis = 1}})({{c, factors}, {x, solution}});
  build({x() -= c() * x(0, 1)}, {.sweep = Sweep{.axis = 1, .backward = true}})({{c, factors}, {x, solution}});
  WEFT_CHECK(holds(solution, [](const Index& at) { return (at[1] + 1) * (20 - at[1]); }, 1e-11));
}

BOOST_AUTO_TEST_CASE(add_into_keeps_denormals) {
  const Field in("in", 1, {.dtype = f32}), sums("sums", 1, {.dtype = f32});
  const Array result = listed(f32, {0x1p-149, 0x1p-149});
  build({add_into(sums.at(coord(0) % 2), in())})({{in, listed(f32, {0x1p-140, 0, 0x1p-140, 0})}, {sums, result}});
  WEFT_CHECK(holds(result, {0x1p-139 + 0x1p-149, 0x1p-149}));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
