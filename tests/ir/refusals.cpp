// What must not compile, and what create_kernel must refuse. None of it depends on the target.
#include <random>
#include <set>

#include "tests/support/kernels.hpp"

namespace weft::test {
namespace {

template <class T>
concept Condition = requires(T value) { value ? 1 : 0; };
template <class Left, class Right>
concept Assignable = requires(Right right) { std::declval<Left>() = right; };
template <class T>
concept Updatable = requires(T value) { value += 1; };

static_assert(!Assignable<Access&, Expr> && !Assignable<Access&, Access>, "auto s = u(); s = s + 1;");
static_assert(!Updatable<Access> && !Updatable<Symbol> && Updatable<Expr>, "auto s = u(); s += 1;");
static_assert(Assignable<Access, Expr> && Assignable<Expr&, Access>);
static_assert(!Condition<Expr> && !Condition<Access> && !Condition<Symbol> && !Condition<Assignment>, "if (u() > 0)");
static_assert(!Assignable<Expr, Expr>, "u() + 1 = 2");
static_assert(!Assignable<Symbol&, Expr> && !Assignable<Symbol&, double>, "alpha = u()");
static_assert(!std::is_convertible_v<Field, Expr>, "next() = u");
static_assert(!std::is_convertible_v<Assignment, Expr>, "a() = b() = c()");
static_assert(!std::is_convertible_v<Expr, Assignment>, "create_kernel({a() == b()})");
static_assert(!std::is_constructible_v<double, Expr>, "std::sqrt(u())");
static_assert(!std::is_constructible_v<Argument, Field, double> && !std::is_constructible_v<Argument, Symbol, Array>);

struct Names {
  Field f{"f", 2}, g{"g", 2}, line{"line", 1}, v{"v", 2, {.components = {3}}};
  Field single{"single", 2, {.dtype = f32}}, n{"n", 2, {.dtype = i32}}, byte{"byte", 2, {.dtype = u8}};
  Field cells = Field::index_list("cells", 2);
  Symbol s{"s"}, k{"k", i64};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(kernel_refusals)

BOOST_FIXTURE_TEST_CASE(races, Names) {
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(1, 0) + f(-1, 0)));
  WEFT_CHECK_REFUSED("'f'", create_kernel({f() = 1, f(1, 0) = 2}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(simultaneous({f() = g(), g() = shift(f(), {0, 1})})));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(1, 0), {.sweep = Sweep{.axis = 1}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(1, -1), {.sweep = Sweep{.axis = 1}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(2, 0), {.iteration_slice = {{.step = 2}}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(0, 1), {.iteration_slice = {{.step = 2}}}));
  WEFT_CHECK_REFUSED("'f'", build({f() = f(1, 1)}, {.iteration_slice = {{.start = coord(1) % 2, .step = 2}}})(
                                {{f, Array({4, 4}, {.ghost = 1})}}));
  WEFT_CHECK_REFUSED("'f'", build({f() = f.at(coord(1), coord(0))})({{f, Array({4, 4})}}));
  WEFT_CHECK_REFUSED("'f'", build({f() = f(k, 0)})({{f, Array({4, 4}, {.ghost = 1})}, {k, 1}}));
  WEFT_CHECK_REFUSED("'line'", build({line.at(coord(0)) = f()})({{f, Array({4, 4})}, {line, Array({4})}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(simultaneous({add_into(f(1, 0), 1), g() = f()})));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f.at(n(), 0)));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(2, 0), {.iteration_slice = {{.stop = 3}}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(2, 0), {.iteration_slice = {{.start = 1}}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(2, 0), {.iteration_slice = {{.start = 1, .stop = -1}}}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = f(1, 1), {.iteration_slice = {Slice::at(coord(1))}}));
  WEFT_CHECK_REFUSED("f.at(n(), k)", create_kernel(f.at(n(), k) += 1));
  create_kernel(v()[0] = v(1, 0)[1]);
  create_kernel(f() = f(1, 0), {.iteration_slice = {{.step = 2}}});
  create_kernel(f() = f(1, 0), {.assume_independent = true});
}

BOOST_FIXTURE_TEST_CASE(a_reduction_into_a_field_is_no_sweep, Names) {
  const Field top("top", 1, {.axes = {0}}), side("side", 1, {.axes = {1}});
  const Assignment columns = set_sum(top(), g());
  WEFT_CHECK_REFUSED("'f'", create_kernel({columns, f() = f(0, 1) + f(0, -1)}));
  WEFT_CHECK_REFUSED("'line'", create_kernel({columns, line.at(coord(0)) = g()}));
  WEFT_CHECK_REFUSED("'line'", create_kernel({columns, set_sum(line.at(coord(1) / 2), g())}));
  WEFT_CHECK_REFUSED("'line'", create_kernel({set_sum(line.at(0), g()), set_max(line.at(k), g())}));
  create_kernel({columns, set_max(side(), g()), f() += g()});
  create_kernel({set_sum(line.at(0), g()), set_max(line.at(1), g())});
}

BOOST_FIXTURE_TEST_CASE(periodic_stores_are_judged_without_visiting_each_cell, Names) {
  const Symbol rows("rows", i64);
  const auto push = [&](int dy) { return v.at(floor_mod(coord(0) + 1, k), floor_mod(coord(1) + dy, rows)); };
  const Kernel stream = build({push(1)[0] = 1, push(-1)[1] = 2});
  const auto bind = [&](const Kernel& kernel, std::int64_t size, std::int64_t width, std::int64_t height) {
    return kernel.bind({{v, Array({size, size}, {.components = {3}})}, {k, width}, {rows, height}},
                       {.box = Box{{0, 0}, {size, size}}});
  };
  bind(stream, 2000, 2000, 2000);
  WEFT_CHECK_REFUSED("'v'", bind(stream, 6, 5, 6));
  WEFT_CHECK_REFUSED("'v'", bind(stream, 6, 6, 5));
  WEFT_CHECK_REFUSED("'v'", bind(build({push(1)[0] = 1, push(-1)[0] = 2}), 6, 6, 6));
}

BOOST_FIXTURE_TEST_CASE(a_triangle_may_be_mirrored_in_place_unless_it_overlaps_its_image, Names) {
  const Kernel mirror = build({f() = f.at(coord(1), coord(0))}, {.iteration_slice = {{.stop = coord(1) + k}}});
  for (const int diagonals : {0, 1}) {
    const Array square = filled({5, 5});
    mirror({{f, square}, {k, diagonals}});
    WEFT_CHECK(
        holds(square, [](const Index& at) { return scattered_at(std::max(at[0], at[1]), std::min(at[0], at[1])); }));
  }
  WEFT_CHECK_REFUSED("'f'", mirror({{f, Array({5, 5})}, {k, 2}}));
}

BOOST_FIXTURE_TEST_CASE(bounds_that_passed_cell_by_cell_are_checked_again_for_other_arguments, Names) {
  const Kernel rotate = build({f() = line.at(where(coord(0) == 0, k, coord(0) - 1))});
  for (int repeat = 0; repeat < 2; ++repeat) {
    rotate({{f, Array({4, 1})}, {line, Array({4})}, {k, 3}});
    WEFT_CHECK_REFUSED("'line'", rotate({{f, Array({4, 1})}, {line, Array({4})}, {k, 4}}));
    WEFT_CHECK_REFUSED("'line'", rotate({{f, Array({4, 1})}, {line, Array({3})}, {k, 3}}));
    WEFT_CHECK_REFUSED("'line'", rotate({{f, Array({6, 1})}, {line, Array({4})}, {k, 3}}));
  }
}

BOOST_FIXTURE_TEST_CASE(races_that_depend_on_the_call_are_judged_at_each, Names) {
  const Kernel relax =
      build({f() = f(0, 1)}, {.iteration_slice = {{.start = where(coord(1) % k == 0, 0, 1), .step = 2}}});
  for (int repeat = 0; repeat < 2; ++repeat) {
    relax({{f, Array({4, 4}, {.ghost = 1})}, {k, 2}});
    relax({{f, Array({4, 2}, {.ghost = 1})}, {k, 3}});
    WEFT_CHECK_REFUSED("'f'", relax({{f, Array({4, 4}, {.ghost = 1})}, {k, 3}}));
    WEFT_CHECK_REFUSED("'f'", relax({{f, Array({4, 4})}, {k, 2}}));
  }
}

BOOST_FIXTURE_TEST_CASE(a_list_that_passed_is_checked_again_after_any_change, Names) {
  const Kernel mark = build({f() = 1}, {.index_field = cells});
  const Array marked({3, 3});
  for (const Order order : {Order::C, Order::Fortran}) {
    std::array<std::int64_t, 6> list{0, 1, 2, 2, 1, 0};
    const auto call = [&] { mark({{f, marked}, {cells, View(list.data(), {3, 2}, {.order = order})}}); };
    for (std::int64_t& coordinate : list) {
      call();
      coordinate += 3;
      WEFT_CHECK_REFUSED("'f'", call());
      coordinate -= 3;
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_list_is_refused_exactly_if_a_row_strays_or_two_collide, Names) {
  constexpr int length = 150'000, rows = 300;
  const Field list = Field::index_list("list", 1, i32), d = Field::per_index("d", list, {.dtype = i8});
  const Kernel pull = build({when(d() != 0, line(d()) = line())}, {.index_field = list});
  const Array values({length});
  std::mt19937 random(1);
  int refusals = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<double> places, offsets;
    for (int row = 0; row < rows; ++row) {
      places.push_back(static_cast<double>(random() % length));
      offsets.push_back(static_cast<double>(random() % 201) - 100);
    }
    std::set<double> written;
    bool sound = true;
    for (int row = 0; row < rows; ++row) {
      const double target = places[row] + offsets[row];
      sound = sound && (offsets[row] == 0 || (target >= 0 && target < length && written.insert(target).second));
    }
    for (const double place : places) sound = sound && !written.contains(place);
    const auto call = [&] { pull({{line, values}, {list, listed(i32, places, 1)}, {d, listed(i8, offsets)}}); };
    WEFT_CHECK(static_cast<bool>(refused("'line'", call)) == !sound);
    refusals += sound ? 0 : 1;
  }
  WEFT_CHECK(refusals > 5 && refusals < 55);
}

BOOST_FIXTURE_TEST_CASE(ambiguous_order, Names) {
  WEFT_CHECK_REFUSED("'f'", create_kernel({f() = 1, g() = f()}));
  WEFT_CHECK_REFUSED("'f'", create_kernel({f() = 1, when(f() > 0, g() = 1)}));
  WEFT_CHECK_REFUSED("'f'", create_kernel({f() = 1, f() = 2}));
  WEFT_CHECK_REFUSED("'f'", create_kernel(simultaneous({f() = 1, f() = 2})));
  WEFT_CHECK_REFUSED("'v'", create_kernel(in_order({v()[0] = 1, f() = v()[k]})));
  WEFT_CHECK_REFUSED("'s'", create_kernel({let(s, f()), let(s, 2), g() = s}));
  WEFT_CHECK_REFUSED("'s'", create_kernel({let(s, f()), g() = shift(s, {1})}));
  WEFT_CHECK_REFUSED("'s'", create_kernel({g() = s, let(s, f())}));
  WEFT_CHECK_REFUSED("'s'", create_kernel({set_sum(s, f()), g() = s}));
  WEFT_CHECK_REFUSED("'s'", create_kernel({set_sum(s, f()), set_max(s, f())}));
}

BOOST_FIXTURE_TEST_CASE(types, Names) {
  WEFT_CHECK_REFUSED("cast", create_kernel(f() = single() + g()));
  WEFT_CHECK_REFUSED("cast", create_kernel(f() = where(n() > 0, single(), g())));
  WEFT_CHECK_REFUSED("cast", create_kernel(n() = f()));
  WEFT_CHECK_REFUSED("cast", create_kernel(n() = byte() * 0.5));
  WEFT_CHECK_REFUSED("cast", create_kernel(f() = cast(u64, n()) + n()));
  WEFT_CHECK_REFUSED("300", create_kernel(n() = byte() + 300));
  WEFT_CHECK_REFUSED("-200", create_kernel(byte() = byte() & -200));
  WEFT_CHECK_REFUSED("-1", create_kernel(byte() = -1));
  WEFT_CHECK_REFUSED("%", create_kernel(g() = f() % 2));
  WEFT_CHECK_REFUSED("&", create_kernel(g() = f() & 1));
  WEFT_CHECK_REFUSED("", create_kernel(g() = where(f(), 1, 2)));
  WEFT_CHECK_REFUSED("'f'", create_kernel(g() = f(0.5, 0)));
  WEFT_CHECK_REFUSED("'line'", create_kernel(g() = line.at(f())));
}

BOOST_FIXTURE_TEST_CASE(names_ranks_and_components, Names) {
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = Field("f", 2)()));
  WEFT_CHECK_REFUSED("'s'", create_kernel(f() = s + Symbol("s")));
  WEFT_CHECK_REFUSED("'f'", create_kernel(f() = Symbol("f")));
  WEFT_CHECK_REFUSED("'line'", create_kernel(f() = line()));
  WEFT_CHECK_REFUSED("coord", create_kernel(f() = coord(2)));
  WEFT_CHECK_REFUSED("'f'", f(1));
  WEFT_CHECK_REFUSED("'f'", f()[0]);
  WEFT_CHECK_REFUSED("'v'", v()[-1]);
  WEFT_CHECK_REFUSED("'v'", v()[3]);
  WEFT_CHECK_REFUSED("'v'", f() = v());
  WEFT_CHECK_REFUSED("'beside'", create_kernel(f() = Field::per_index("beside", cells)()));
}

BOOST_FIXTURE_TEST_CASE(configs, Names) {
  const Assignment copy = f() = g();
  WEFT_CHECK_REFUSED("ghost_layers", create_kernel(copy, {.ghost_layers = -1}));
  WEFT_CHECK_REFUSED("ghost_layers", create_kernel(copy, {.ghost_layers = {1, 1, 1}}));
  WEFT_CHECK_REFUSED("ghost_layers", create_kernel(copy, {.ghost_layers = 1, .iteration_slice = {{.start = 1}}}));
  WEFT_CHECK_REFUSED("index_field", create_kernel(copy, {.ghost_layers = 1, .index_field = cells}));
  WEFT_CHECK_REFUSED("'g'", create_kernel(copy, {.index_field = g}));
  WEFT_CHECK_REFUSED("slice", create_kernel(copy, {.iteration_slice = {{}, {}, {}}}));
  WEFT_CHECK_REFUSED("slice", create_kernel(copy, {.iteration_slice = {{}, {.start = coord(0)}}}));
  WEFT_CHECK_REFUSED("slice", create_kernel(copy, {.iteration_slice = {{.start = n()}}}));
  WEFT_CHECK_REFUSED("index_dtype", create_kernel(copy, {.index_dtype = f32}));
  WEFT_CHECK_REFUSED("sweep", create_kernel(copy, {.sweep = Sweep{.axis = 2}}));
  WEFT_CHECK_REFUSED("cpu_optim",
                     create_kernel(copy, {.target = Target::Hip, .jit = no_jit, .cpu_optim = CpuOptimConfig{}}));
  WEFT_CHECK_REFUSED("gpu_optim", create_kernel(copy, {.gpu_optim = GpuOptimConfig{}}));
  WEFT_CHECK_REFUSED("jit", compile(create_kernel(copy, {.jit = no_jit})));
  const auto tuned = [&](const CpuOptimConfig& options) { compile(create_kernel(copy, {.cpu_optim = options})); };
  WEFT_CHECK_REFUSED("threads", tuned({.threads = 0}));
  WEFT_CHECK_REFUSED("lanes", tuned({.lanes = 3}));
  WEFT_CHECK_REFUSED("rows", tuned({.rows = 9}));
  WEFT_CHECK_REFUSED("block", tuned({.block = {8, -1}}));
  WEFT_CHECK_REFUSED("block", tuned({.block = {8, 8, 8}}));
  WEFT_CHECK_REFUSED("prefetch", tuned({.prefetch = -64}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
