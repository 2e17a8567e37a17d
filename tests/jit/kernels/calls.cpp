// Checking, binding and calling.
#include <thread>

#include "tests/support/kernels.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(kernels)
BOOST_AUTO_TEST_SUITE(calls)

BOOST_AUTO_TEST_CASE(bad_arguments_are_named_and_nothing_is_written) {
  const Field in("in", 2), fixed("fixed", 2, {.components = {2}, .shape = {4, 3}}), out("out", 2),
      stranger("stranger", 2);
  const Symbol n("n", u8);
  const Kernel kernel = build({out() = in(1, 0) + fixed()[1] + n});
  const Array result({4, 3}), good = filled({4, 3}, {.ghost = 1}), pairs({4, 3}, {.components = {2}});
  const auto with = [&](const Array& source, const Array& components, Scalar number = 1) {
    kernel({{in, source}, {fixed, components}, {out, result}, {n, number}});
  };
  WEFT_CHECK_REFUSED("'in'", with(Array({4, 3}, {.dtype = f32, .ghost = 1}), pairs));
  WEFT_CHECK_REFUSED("'in'", with(Array({4}, {.ghost = 1}), pairs));
  WEFT_CHECK_REFUSED("'in'", with(Array({5, 3}, {.ghost = 1}), pairs));
  WEFT_CHECK_REFUSED("'in'", with(Array({4, 3}, {.ghost = 1, .origin = 1}), pairs));
  WEFT_CHECK_REFUSED("'in'", with(Array({4, 3}, {.ghost = {0, 1}}), pairs));
  WEFT_CHECK_REFUSED("'fixed'", with(good, Array({4, 3}, {.components = {3}})));
  WEFT_CHECK_REFUSED("'fixed'", with(good, Array({4, 3})));
  WEFT_CHECK_REFUSED("'n'", with(good, pairs, 256));
  WEFT_CHECK_REFUSED("'n'", with(good, pairs, 1.5));
  WEFT_CHECK_REFUSED("'n'", kernel({{in, good}, {fixed, pairs}, {out, result}}));
  WEFT_CHECK_REFUSED("'fixed'", kernel({{in, good}, {out, result}, {n, 1}}));
  WEFT_CHECK_REFUSED("'n'", kernel({{in, good}, {fixed, pairs}, {out, result}, {n, 1}, {n, 2}}));
  WEFT_CHECK_REFUSED("'stranger'", kernel({{in, good}, {fixed, pairs}, {out, result}, {n, 1}, {stranger, good}}));
  WEFT_CHECK_REFUSED("'fixed'", kernel({{in, Array({5, 3}, {.ghost = 1})},
                                        {fixed, Array({5, 3}, {.components = {2}})},
                                        {out, Array({5, 3})},
                                        {n, 1}}));
  WEFT_CHECK_REFUSED("'in'", build({out() = in(1, 0)}, {.ghost_layers = 0})({{in, filled({4, 3})}, {out, result}}));
  WEFT_CHECK(holds(result, constant(0)));
}

BOOST_AUTO_TEST_CASE(a_bound_kernel_keeps_its_arrays_and_follows_its_symbols) {
  const Field u("u", 1), rate("rate", 1);
  const Symbol dt("dt");
  const Array values({21});
  BoundKernel step = build({u() += dt * rate()}).bind({{u, values}, {rate, filled({21})}, {dt, 0}});
  const BoundKernel copy = step;
  for (int i = 1; i <= 4; ++i) {
    step.set(dt, i);
    step();
    copy();
  }
  WEFT_CHECK(holds(values, [](const Index& at) { return 10 * scattered(at); }));
  WEFT_CHECK_REFUSED("'other'", step.set(Symbol("other"), 1));
  WEFT_CHECK_REFUSED("'dt'", step().scalar(dt));
}

BOOST_AUTO_TEST_CASE(symbols_of_every_type_arrive_whole) {
  Pointwise cells(3);
  for (const Scalar value :
       std::to_array<Scalar>({true, std::int8_t{-3}, 0.1, std::uint16_t{65535}, 0.1F, -7, ~0UL, Float16(0.5)})) {
    const Symbol symbol(std::string(name_of(value.dtype())), value.dtype());
    cells.set(symbol, value);
    cells.expect(symbol.name(), symbol, {value});
  }
  WEFT_CHECK(cells.check());
}

BOOST_AUTO_TEST_CASE(eight_threads_call_one_kernel) {
  const Field u("u", 2);
  const Symbol add("add"), total("total");
  const Kernel kernel = build({simultaneous({u() += add, set_sum(total, u())})});
  std::array<double, 8> totals{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int t = 0; t < 8; ++t) {
      threads.emplace_back([&, t] {
        const Array values({30 + t, 10});
        for (int call = 0; call <= 20; ++call) totals[t] = kernel({{u, values}, {add, t}}).get<double>(total);
      });
    }
  }
  for (int t = 0; t < 8; ++t) WEFT_CHECK(totals[t] == 20 * t * (30 + t) * 10);
}

BOOST_AUTO_TEST_CASE(hostile_names_stay_text) {
  const Field out("out\\", 1);
  const Symbol scale("main"), total("\"); abort(); //\n#error");
  const Array result({5});
  std::vector<Argument> arguments{{out, result}, {scale, 2}};
  Expr sum = Table(
      "*/ ?"
      "?/",
      {0, 1})[coord(0) % 2];
  for (const char* name : {"int", "threadIdx", "ρ", "a b", "a_b", "it's \"x\"", "*/", "%s{}", "llvm.sqrt", "0"}) {
    const Field field(name, 1);
    arguments.emplace_back(field, filled({5}));
    sum += field();
  }
  const Results results = build({out() = scale * sum.tagged({"*/", "\n"}), set_sum(total, 1)},
                                {.function_name = "sin */ \"x\"\n"})(arguments);
  WEFT_CHECK(holds(result, [](const Index& at) { return 2 * (10 * scattered(at) + static_cast<double>(at[0] % 2)); }));
  WEFT_CHECK(results.get<int>(total) == 5);
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
