#include <cmath>
#include <map>

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(reductions)

BOOST_AUTO_TEST_CASE(all_six_run_beside_a_store_and_skip_ghosts) {
  for (const DType type : {i8, u16, i32, i64, f32, f64}) {
    const Field in("in", 2, {.dtype = type}), out("out", 2, {.dtype = type});
    const Symbol sum("sum", type), product("product", type), low("low", type), high("high", type), any("any"),
        all("all");
    const Kernel kernel = build({out() = in(), set_sum(sum, in()), set_product(product, in()), set_min(low, in()),
                                 set_max(high, in()), set_any(any, in() == 3), set_all(all, in() < 3)});
    const Array values = filled({37, 3}, {.dtype = type, .ghost = 1}, [](const Index& at) {
      if (at[0] < 0 || at[1] < 0 || at[0] == 37 || at[1] == 3) return at[0] % 2 == 0 ? 0 : 100;
      return at == Index{36, 2} ? 3 : at == Index{0, 1} ? 2 : 1;
    });
    const std::vector<Argument> arguments{{in, values}, {out, Array({37, 3}, {.dtype = type})}};
    const Results r = kernel(arguments);
    WEFT_CHECK(r.scalar(sum) == Scalar(114).cast(type) && r.get<int>(product) == 6);
    WEFT_CHECK(r.get<int>(low) == 1 && r.get<int>(high) == 3 && r.get<bool>(any) && !r.get<bool>(all));
    const Results none = kernel(arguments, {.box = Box{{0, 0}, {0, 3}}});
    WEFT_CHECK(none.get<int>(sum) == 0 && none.get<int>(product) == 1 && !none.get<bool>(any) && none.get<bool>(all));
    WEFT_CHECK(none.scalar(low) == Scalar(HUGE_VAL).cast(type) && none.scalar(high) == Scalar(-HUGE_VAL).cast(type));
  }
}

BOOST_AUTO_TEST_CASE(min_and_max_pass_nan_on_from_any_cell) {
  const Field in("in", 1);
  const Symbol low("low"), high("high");
  const Kernel kernel = build({set_min(low, in()), set_max(high, in())});
  for (int cell = 0; cell < 70; cell += 3) {
    const Results r =
        kernel({{in, filled({70}, {}, [&](const Index& at) { return at[0] == cell ? NAN : scattered(at); })}});
    WEFT_CHECK(std::isnan(r.get<double>(low)) && std::isnan(r.get<double>(high)));
  }
}

BOOST_AUTO_TEST_CASE(f32_sums_accumulate_in_f64) {
  const Field in("in", 1, {.dtype = f32});
  const Symbol total("total");
  const Array values = filled({4097}, {.dtype = f32}, [](const Index& at) { return at[0] == 0 ? 0x1p30 : 1; });
  WEFT_CHECK(build({set_sum(total, in())})({{in, values}}).get<double>(total) == 0x1p30 + 4096);
}

BOOST_AUTO_TEST_CASE(a_float_product_repeats_whatever_the_thread_count) {
  const Field in("in", 2);
  const Symbol total("total");
  const Array values({301, 907});
  build({in() = Random(2, 1).uniform() - 0.5})({{in, values}});
  std::vector<Scalar> products;
  for (const int threads : {1, 2, 3, 7}) {
    CreateKernelConfig config;
    if (on_cpu()) config.cpu_optim = CpuOptimConfig{.threads = threads};
    products.push_back(build({set_product(total, 1 + in() / 300)}, config)({{in, values}}).scalar(total));
  }
  WEFT_CHECK(std::ranges::count(products, products[0]) == 4 && products[0] != Scalar(0.0));
}

BOOST_AUTO_TEST_CASE(a_large_reduction_meets_each_cell_of_a_slice_once) {
  const Field in("in", 2, {.dtype = i32});
  const Symbol total("total", i64);
  constexpr int width = 701, height = 1003;
  const Array values({width, height}, {.dtype = i32});
  const std::vector<Slice> triangle{{.start = coord(1) / 2, .step = 3}, {.start = 1, .step = 2}};
  const Assignment count = simultaneous({in() += 1, set_sum(total, (in() + 1) * (coord(0) + width * coord(1)))});
  const Kernel kernel = build({count}, {.iteration_slice = triangle});
  std::int64_t expected = 0;
  for (int y = 1; y < height; y += 2) {
    for (int x = y / 2; x < width; x += 3) expected += x + width * y;
  }
  for (const int call : {1, 2}) WEFT_CHECK(kernel({{in, values}}).get<std::int64_t>(total) == call * expected);
}

BOOST_AUTO_TEST_CASE(a_field_on_some_axes_receives_the_reduction_over_the_others) {
  const Field in("in", 3);
  const Index shape{19, 4, 5};
  for (const Index& axes : {Index{0, 1}, Index{1, 2}, Index{1}}) {
    const Field sums("sums", axes.size(), {.axes = axes}), peaks("peaks", axes.size(), {.axes = axes});
    const auto projected = [&](const Index& at) {
      Index kept;
      for (const std::int64_t axis : axes) kept.push_back(at[static_cast<int>(axis)]);
      return kept;
    };
    const Array summed = filled(projected(shape)), highest = filled(projected(shape), {}, constant(99));
    build({set_sum(sums(), in()), set_max(peaks(), in())})({{in, filled(shape)}, {sums, summed}, {peaks, highest}});
    std::map<Index, std::pair<double, double>> expected;
    for_each_point({{0, 0, 0}, shape}, [&](const Index& at) {
      auto& [sum, peak] = expected.try_emplace(projected(at), 0, -99).first->second;
      sum += scattered(at);
      peak = std::max(peak, scattered(at));
    });
    WEFT_CHECK(holds(summed, [&](const Index& at) { return expected[at].first; }));
    WEFT_CHECK(holds(highest, [&](const Index& at) { return expected[at].second; }));
  }
}

BOOST_AUTO_TEST_CASE(a_bound_index_multiplies_matrices) {
  const Field a("a", 2), b("b", 2), c("c", 2);
  const Symbol k("k"), depth("depth", i32);
  const Kernel multiply = build({c() = sum_over(k, 0, depth, a.at(coord(0), k) * b.at(k, coord(1)))});
  const Array product({13, 3});
  const auto call = [&](int n) { multiply({{a, filled({13, 6})}, {b, filled({6, 3})}, {c, product}, {depth, n}}); };
  WEFT_CHECK_REFUSED("'a'", call(7));
  for (const int n : {6, 0}) {
    call(n);
    WEFT_CHECK(holds(product, [&](const Index& at) {
      double sum = 0;
      for (int i = 0; i < n; ++i) sum += scattered_at(at[0], i) * scattered_at(i, at[1]);
      return sum;
    }));
  }
}

BOOST_AUTO_TEST_CASE(bound_indices_nest_and_their_bounds_may_vary) {
  Pointwise cells(21);
  const Symbol i("i"), j("j");
  const Expr n = cells.input(i32, {0, 1, 4, -3});
  cells.expect("nested", sum_over(i, 0, n, sum_over(j, 0, i + 1, j)), {0L, 0L, 10L, 0L});
  cells.expect("product", product_over(i, 1, n + 1, i), {1L, 1L, 24L, 1L});
  cells.expect("max", max_over(i, 0, n, i * 0.5), {-HUGE_VAL, 0.0, 1.5, -HUGE_VAL});
  cells.expect("min", min_over(i, n, 5, i * i), {0L, 1L, 16L, 0L});
  cells.expect("any", any_over(i, 0, n, i == 3), {false, false, true, false});
  cells.expect("all", all_over(i, 0, n, i < 3), {true, true, false, true});
  cells.expect("rising order", sum_over(i, 0, 3, where(i == 0, 0x1p53, 1.0)), {0x1p53});
  WEFT_CHECK(cells.check());
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
