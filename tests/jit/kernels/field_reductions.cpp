#include <cmath>
#include <map>

#include "tests/support/simulations.hpp"

namespace weft::test {
namespace {

Index kept_coordinates(const Index& axes, const Index& at) {
  Index kept;
  for (const std::int64_t axis : axes) kept.push_back(at[static_cast<int>(axis)]);
  return kept;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(field_reductions)

BOOST_AUTO_TEST_CASE(the_mean_of_a_million_f32_is_exact) {
  constexpr int n = 1024;
  const Field t("t", 3, {.dtype = f32}), mean("mean", 1, {.dtype = f32, .axes = {2}});
  Simulation sim = simulate({set_sum(mean(), t()), mean() /= n * n}, {n, n, 2});
  sim.fill(t, 290);
  sim.run();
  WEFT_CHECK(interior_holds(sim, mean, constant(290)));
}

// Each shape takes another way through the pieces. An f32 that holds 2^24 no longer feels a 1.
BOOST_AUTO_TEST_CASE(a_sum_over_any_axes_rounds_once) {
  const Field in("in", 3, {.dtype = f32});
  const auto value = [](const Index& at) { return std::ranges::count(at, 0) > 1 ? 0x1p24 : 1 + scattered(at) / 4; };
  for (const Index& shape : {Index{301, 67, 3}, Index{3, 5, 4001}}) {
    const Array values = filled(shape, {.dtype = f32}, value);
    for (const Index& axes : {Index{}, Index{0}, Index{1}, Index{2}, Index{0, 1}, Index{0, 2}, Index{1, 2}}) {
      const Field sums("sums", axes.size(), {.dtype = f32, .axes = axes});
      std::map<Index, double> exact;
      for_each_point({{0, 0, 0}, shape}, [&](const Index& at) { exact[kept_coordinates(axes, at)] += value(at); });
      const Array result = filled(kept_coordinates(axes, shape), {.dtype = f32}, constant(NAN));
      build({set_sum(sums(), in())})({{in, values}, {sums, result}});
      WEFT_CHECK(holds(result, [&](const Index& at) { return static_cast<float>(exact[at]); }));
    }
  }
}

BOOST_AUTO_TEST_CASE(narrow_targets_receive_what_was_gathered_in_f64) {
  const Field in("in", 1), half("half", 0, {.dtype = f16}), brain("brain", 0, {.dtype = bf16});
  const Field product("product", 0, {.dtype = f32}), rest("rest", 0, {.dtype = f32});
  const std::vector<Assignment> kernel{
      set_sum(half(), 1), set_sum(brain(), 1), set_sum(rest(), in()),
      set_product(product(), where(coord(0) < 512, 2.0, where(coord(0) < 1024, 0.5, 1.0)))};
  const Array values = filled({4096}, {}, [](const Index& at) { return at[0] % 2 == 0 ? 1 + 0x1p-30 : -1; });
  const auto check = [&](const Kernel& run) {
    const Array a({}, {.dtype = f16}), b({}, {.dtype = bf16}), c({}, {.dtype = f32}), d({}, {.dtype = f32});
    run({{in, values}, {half, a}, {brain, b}, {product, c}, {rest, d}});
    WEFT_CHECK(holds(a, constant(4096)) && holds(b, constant(4096)) && holds(c, constant(1)));
    WEFT_CHECK(holds(d, constant(0x1p-19)));
  };
  check(build(kernel));
  check(compile(create_kernel(kernel, {.jit = interpreter_jit()})));
}

BOOST_AUTO_TEST_CASE(reductions_over_different_axes_read_what_was_there_before_a_store) {
  const Field u("u", 2), columns("columns", 1, {.axes = {0}}), rows("rows", 1, {.axes = {1}});
  const Symbol total("total");
  const Array values = filled({600, 200}, {}, [](const Index& at) { return at[0] + at[1]; }), down({600}),
              across({200});
  const Results results = build(
      {simultaneous({u() = 0, set_sum(columns(), u()), set_max(rows(), u()), set_sum(total, u())})},
      {.iteration_slice = {{.step = 3}, {.start = 1, .step = 2}}})({{u, values}, {columns, down}, {rows, across}});
  WEFT_CHECK(holds(down, [](const Index& at) { return at[0] % 3 == 0 ? 100 * at[0] + 100 * 100 : 0; }));
  WEFT_CHECK(holds(across, [](const Index& at) { return at[0] % 2 == 1 ? at[0] + 597 : 0; }));
  WEFT_CHECK(holds(values, [](const Index& at) { return at[0] % 3 == 0 && at[1] % 2 == 1 ? 0 : at[0] + at[1]; }));
  WEFT_CHECK(results.get<double>(total) == 100 * (597 * 100) + 200 * 100 * 100);
}

BOOST_AUTO_TEST_CASE(a_store_beside_a_reduction_needs_an_element_for_each_cell) {
  const Field u("u", 2), columns("columns", 1, {.axes = {0}}), coarse("coarse", 2);
  const Kernel kernel = build({set_sum(columns(), u()), coarse.at(coord(0), coord(1) / 2) = u()});
  WEFT_CHECK_REFUSED("'coarse'", kernel({{u, Array({4, 4})}, {columns, Array({4})}, {coarse, Array({4, 2})}}));
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_is_reported_from_any_piece) {
  const Field pick("pick", 2, {.dtype = i32}), table("table", 1, {.shape = {3}}), rows("rows", 1, {.axes = {1}});
  const Array picks = filled({9000, 2}, {.dtype = i32}, [](const Index& at) { return at == Index{8191, 1} ? 3 : 0; });
  const Kernel kernel = build({set_sum(rows(), table.at(pick()))});
  const Array sums({2});
  WEFT_CHECK_REFUSED("(8191, 1)",
                     (kernel({{pick, picks}, {table, Array({3})}, {rows, sums}}), holds(sums, constant(0))));
}

BOOST_AUTO_TEST_CASE(each_step_sums_into_an_element_of_its_own) {
  const Field u("u", 2, {.dtype = f32}), log("log", 1, {.dtype = f32, .shape = {4}});
  Simulation sim = simulate({set_sum(log.at(time_step()), u()), u() += 1}, {512, 256});
  sim.fill(u, 290);
  sim.run(3);
  WEFT_CHECK(interior_holds(sim, log, [](const Index& at) { return at[0] < 3 ? (290 + at[0]) * 512 * 256 : 0; }));
}

BOOST_AUTO_TEST_CASE(neither_threads_nor_plans_change_the_bits) {
  const Field u("u", 2), square = Field::temporary("square", 2);
  for (const Index& axes : {Index{}, Index{0}, Index{1}}) {
    const Field sums("sums", axes.size(), {.axes = axes});
    std::optional<Array> first;
    for (const int threads : {1, 3}) {
      SimulationOptions options;
      options.plan.optimize = threads == 1;
      if (on_cpu()) options.plan.cpu_optim = CpuOptimConfig{.threads = threads};
      Simulation sim = simulate({square() = u() / 3, set_sum(sums(), square()), u() += 1}, {301, 407}, options);
      assign(sim, u);
      sim.run(8);
      if (!first) first = sim.array(sums);
      inspect(*first, [&](const Buffer& buffer) {
        WEFT_CHECK(
            interior_holds(sim, sums, [&](const Index& at) { return *static_cast<double*>(buffer.address(at)); }));
      });
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
