// Index lists, absolute access, and indices that are only known at run time.
#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(indexing)

BOOST_AUTO_TEST_CASE(an_index_list_visits_its_cells) {
  for (const DType type : {u8, i32, i64}) {
    const Field cells = Field::index_list("cells", 2, type), value = Field::per_index("value", cells);
    const Field in("in", 2), out("out", 2);
    const Symbol count("count", i32);
    const Kernel kernel = build({out() = value() + in(-1, 0) * coord(1), set_sum(count, 1)}, {.index_field = cells});
    for (const int rows : {0, 1, 37}) {
      std::vector<double> list, values;
      std::array<std::array<double, 8>, 9> expected{};
      for (int row = 0; row < rows; ++row) {
        const int x = row * 5 % 9, y = row % 8;
        list.insert(list.end(), {1.0 * x, 1.0 * y});
        values.push_back(row + 0.5);
        expected[x][y] = row + 0.5 + scattered_at(x - 1, y) * y;
      }
      const Array result({9, 8});
      const Results results = kernel({{cells, listed(type, list, 2)},
                                      {value, listed(f64, values)},
                                      {in, filled({9, 8}, {.ghost = 1})},
                                      {out, result}});
      WEFT_CHECK(holds(result, [&](const Index& at) { return expected[at[0]][at[1]]; }));
      WEFT_CHECK(results.get<int>(count) == rows);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_mask_gives_the_list_of_its_interior_cells) {
  const Field cells = Field::index_list("cells", 2, i16), f("f", 2);
  const Kernel mark = build({f() = 1}, {.index_field = cells});
  for (const int threshold : {0, 99}) {
    const auto flag = [&](const Index& at) { return scattered(at) > threshold ? 0.5 : -0.0; };
    const Array marked({9, 4}, {.ghost = 1, .origin = {-3, 200}});
    mark({{cells, cells_where(filled({9, 4}, {.ghost = 1, .origin = {-3, 200}}, flag), i16)}, {f, marked}});
    WEFT_CHECK(holds(marked, [&](const Index& at) { return in_interior(marked, at) && flag(at) != 0; }));
  }
  WEFT_CHECK_REFUSED("i8", cells_where(filled({200}, {}, constant(1)), i8));
  WEFT_CHECK_REFUSED("components", cells_where(Array({2}, {.components = {2}})));
}

BOOST_AUTO_TEST_CASE(listed_cells_are_checked_before_anything_is_written) {
  const Field cells = Field::index_list("cells", 1, i32), value = Field::per_index("value", cells), f("f", 1);
  const Kernel store = build({f(1) = value()}, {.index_field = cells});
  const Array result({4});
  const auto arguments = [&](const std::vector<double>& list) -> std::vector<Argument> {
    return {{cells, listed(i32, list, 1)}, {value, listed(f64, {1, 2, 3})}, {f, result}};
  };
  WEFT_CHECK_REFUSED("'f'", store.bind(arguments({0, 1, 3})));
  WEFT_CHECK_REFUSED("'f'", store(arguments({0, 1, -2})));
  WEFT_CHECK_REFUSED("'cells'", store.bind(arguments({0, 1, 0})));
  WEFT_CHECK_REFUSED("'value'", store(arguments({0, 1})));
  WEFT_CHECK_REFUSED("box", store(arguments({0, 1, 2}), {.box = Box{{0}, {2}}}));
  WEFT_CHECK(holds(result, constant(0)));
  build({add_into(f(1), value())}, {.index_field = cells})(arguments({0, -1, 0}));
  WEFT_CHECK(holds(result, {2, 4, 0, 0}));
}

BOOST_AUTO_TEST_CASE(a_bound_kernel_is_not_misled_by_a_changed_list) {
  const Field cells = Field::index_list("cells", 1, i32), f("f", 1);
  const Array list = listed(i32, {0, 1}, 1), result({4});
  const BoundKernel bound = build({f() += 1}, {.index_field = cells}).bind({{cells, list}, {f, result}});
  list.read_write<int>()(1, 0) = 3;
  bound();
  WEFT_CHECK(holds(result, {1, 0, 0, 1}));
  list.read_write<int>()(1, 0) = 4;
  WEFT_CHECK_REFUSED("'f'", bound());
}

BOOST_AUTO_TEST_CASE(links_bounce_back_with_run_time_offsets_and_components) {
  const Field links = Field::index_list("links", 2, i32), q = Field::per_index("q", links, {.dtype = i32});
  const Field f("f", 2, {.components = {4}});
  const Table cx("cx", {1, 0, -1, 0}), cy("cy", {0, 1, 0, -1}), opposite("opposite", {2, 3, 0, 1});
  const Table gain("gain", {0.5, 0.25, 0.125, 0.0});
  const Kernel bounce = build({f(cx[q()], cy[q()])[opposite[q()]] = f()[q()] + gain[q()]}, {.index_field = links});
  const Array values = filled({3, 3}, {.components = {4}, .ghost = 1});
  const auto call = [&](const std::vector<double>& directions) {
    bounce({{links, listed(i32, {0, 0, 0, 0, 2, 1}, 2)}, {q, listed(i32, directions)}, {f, values}});
  };
  WEFT_CHECK_REFUSED("'f'", call({2, 2, 0}));
  WEFT_CHECK_REFUSED("'links'", call({2, 4, 0}));
  call({2, 3, 0});
  WEFT_CHECK(holds(values, [](const Index& at) {
    if (at == Index{-1, 0, 0}) return scattered_at(0, 0, 2) + 0.125;
    if (at == Index{0, -1, 1}) return scattered_at(0, 0, 3);
    return at == Index{3, 1, 2} ? scattered_at(2, 1, 0) + 0.5 : scattered(at);
  }));
}

BOOST_AUTO_TEST_CASE(multigrid_restricts_and_prolongs) {
  const Field fine("fine", 2), coarse("coarse", 2);
  const Expr x = coord(0), y = coord(1);
  const Array small({11, 3}), large({22, 6});
  const Kernel restrict = build({coarse() = fine.at(2 * x, 2 * y) + fine.at(2 * x + 1, 2 * y + 1)});
  WEFT_CHECK_REFUSED("'fine'", restrict({{coarse, small}, {fine, filled({21, 6})}}));
  restrict({{coarse, small}, {fine, filled({22, 6})}});
  const auto restricted = [](std::int64_t i, std::int64_t j) {
    return scattered_at(2 * i, 2 * j) + scattered_at(2 * i + 1, 2 * j + 1);
  };
  WEFT_CHECK(holds(small, [&](const Index& at) { return restricted(at[0], at[1]); }));

  build({fine() = coarse.at(x / 2, y / 2)})({{coarse, small}, {fine, large}});
  std::vector<Assignment> children;
  for_each_point({{0, 0}, {2, 2}},
                 [&](const Index& d) { children.push_back(fine.at(2 * x + d[0], 2 * y + d[1]) += coarse()); });
  build(children)({{coarse, small}, {fine, large}});
  WEFT_CHECK(holds(large, [&](const Index& at) { return 2 * restricted(at[0] / 2, at[1] / 2); }));
}

BOOST_AUTO_TEST_CASE(a_face_is_packed_into_a_buffer) {
  const Field u("u", 3), buffer("buffer", 1);
  const Symbol width("width", i64);
  const Kernel pack = build({buffer.at(coord(0) + width * coord(2)) = u()}, {.iteration_slice = {{}, Slice::at(-1)}});
  const Array packed({35});
  const auto call = [&](int row) { pack({{u, filled({7, 4, 5})}, {buffer, packed}, {width, row}}); };
  WEFT_CHECK_REFUSED("'buffer'", call(8));
  WEFT_CHECK_REFUSED("'buffer'", call(6));
  call(7);
  WEFT_CHECK(holds(packed, [](const Index& at) { return scattered_at(at[0] % 7, 3, at[0] / 7); }));
}

BOOST_AUTO_TEST_CASE(periodic_indices_and_symbolic_offsets_are_checked_at_the_call) {
  const Field in("in", 1), ring("ring", 1), out("out", 1);
  const Symbol d("d", i32), n("n", i32);
  const Array result({10});
  BoundKernel bound =
      build({out() = in(d) + ring.at(floor_mod(coord(0) - 1, n))})
          .bind({{in, filled({10}, {.ghost = 2})}, {ring, filled({10})}, {out, result}, {d, -2}, {n, 10}});
  WEFT_CHECK_REFUSED("'in'", bound.set(d, 3));
  WEFT_CHECK_REFUSED("'ring'", bound.set(n, 11));
  bound();
  WEFT_CHECK(holds(result, [](const Index& at) { return scattered_at(at[0] - 2) + scattered_at((at[0] + 9) % 10); }));
}

BOOST_AUTO_TEST_CASE(unchecked_indices_from_data_are_clamped_or_dropped) {
  const Field index("index", 1, {.dtype = i64}), table("table", 1), out("out", 1);
  const Array indices = listed(i64, {2, -7, 0, 1e18, 2}), values = listed(f64, {10, 20, 30}), result({5});
  const std::vector<Argument> arguments{{index, indices}, {table, values}, {out, result}};
  const Assignment gather = out() = table.at(index()), scatter = add_into(table.at(index()), out());
  build({gather}, {.checked = false})(arguments);
  WEFT_CHECK(holds(result, {30, 10, 10, 30, 30}));
  build({scatter}, {.checked = false})(arguments);
  WEFT_CHECK(holds(values, {20, 20, 90}));
  WEFT_CHECK_REFUSED("'table'", build({table.at(index()) = out()}));
  build({table.at(index()) = out()}, {.assume_independent = true, .checked = false})(arguments, {.box = Box{{0}, {4}}});
  WEFT_CHECK(holds(values, {10, 20, 30}));
}

BOOST_AUTO_TEST_CASE(add_into_loses_no_update) {
  CreateKernelConfig config;
  if (on_cpu()) config.cpu_optim = CpuOptimConfig{.threads = 2};
  for (const DType type : {u8, i16, i32, u64, f32, f64}) {
    const Field key("key", 2, {.dtype = i32}), bins("bins", 1, {.dtype = type});
    const Array histogram({3}, {.dtype = type});
    build({add_into(bins.at(key()), 1)}, config)(
        {{key, filled({99, 101}, {.dtype = i32}, [](const Index& at) { return at[0] % 3; })}, {bins, histogram}});
    WEFT_CHECK(holds(histogram, constant(type == u8 ? 3333 % 256 : 3333)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
