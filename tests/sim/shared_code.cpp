#include <set>

#include "tests/support/simulations.hpp"
#include "weft/ir/kernel/code_key.hpp"
#include "weft/jit/cpu/orc_loader.hpp"
#include "weft/sim/executors/executables.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(shared_code)

BOOST_AUTO_TEST_CASE(kernels_that_differ_in_their_parameters_alone_are_loaded_once) {
  const auto on_level = [](const std::string& name, std::int64_t n, const CreateKernelConfig& config = {}) {
    const Field in(name, 1, {.shape = {n}}), out = Field::temporary(name + "'", 1, {.shape = {n}});
    return create_kernel(out() = Symbol("by " + name) * in(1), config);
  };
  const KernelFunction fine = on_level("fine", 64), coarse = on_level("coarse", 32);
  const KernelFunction tuned = on_level("tuned", 64, {.cpu_optim = CpuOptimConfig{.lanes = 1}});
  const KernelFunction interpreted = on_level("interpreted", 64, {.jit = interpreter_jit()});
  detail::Executables executables;
  BOOST_TEST(&executables.of(fine) == &executables.of(coarse));
  BOOST_TEST(&executables.of(fine) != &executables.of(tuned));
  BOOST_TEST(&executables.of(fine) != &executables.of(interpreted));
}

BOOST_AUTO_TEST_CASE(any_other_difference_gives_another_key) {
  const Field u("u", 2), v("v", 2), pairs("pairs", 2, {.components = {2}});
  const Field row("row", 1, {.axes = {0}}), column("column", 1, {.axes = {1}});
  const Symbol s("s");
  const std::vector<KernelFunction> functions{
      create_kernel(v() = u()),
      create_kernel(v() = v()),
      create_kernel(v() = u(1, 0)),
      create_kernel(v(1, 0) = u()),
      create_kernel(v() = pairs()[0]),
      create_kernel(v() = pairs()[1]),
      create_kernel(v() = row()),
      create_kernel(v() = column()),
      create_kernel(v() = u() * 0.0),
      create_kernel(v() = u() * -0.0),
      create_kernel(v() = u() * s),
      create_kernel(v() = Table("t", {1.0, 2.0})[coord(0) % 2]),
      create_kernel(v() = Table("t", {1.0, 3.0})[coord(0) % 2]),
      create_kernel(when(u() > 0, {v() = u()})),
      create_kernel(add_into(v(), u())),
      create_kernel(set_min(s, u())),
      create_kernel(set_max(s, u())),
      create_kernel(v() = u(), {.target = Target::Hip}),
      create_kernel(v() = u(), {.function_name = "copy"}),
      create_kernel(v() = u(), {.iteration_slice = {{.step = 2}}}),
      create_kernel(v() = u(), {.index_field = Field::index_list("cells", 2)}),
      create_kernel(v() = u(), {.default_dtype = f32}),
      create_kernel(v() = u(), {.sweep = Sweep{.axis = 1}}),
      create_kernel(v() = u(), {.sweep = Sweep{.axis = 1, .backward = true}}),
      create_kernel(v() = u(), {.cpu_optim = CpuOptimConfig{.lanes = 1}}),
      create_kernel(v() = u(), {.cpu_optim = CpuOptimConfig{.rows = 1}}),
      create_kernel(v() = u(), {.target = Target::Hip, .gpu_optim = GpuOptimConfig{.march = 1}}),
      create_kernel(v() = u(), {.math = Math::Fast}),
      create_kernel(v() = u(), {.flush_denormals = true}),
  };
  std::set<std::string> keys;
  for (const KernelFunction& function : functions)
    BOOST_TEST(keys.insert(detail::code_key(function)).second, "an earlier kernel has the key of " << function);
}

BOOST_AUTO_TEST_CASE(stages_that_share_code_keep_their_own_arrays_sizes_and_symbols) {
  const Field large("large", 1, {.shape = {37}}), small("small", 1, {.shape = {5}});
  const Symbol a("a"), b("b");
  Simulation sim({large() += a * coord(0), small() += b * coord(0)}, Grid(), {.plan = {.optimize = false}});
  sim.set(a, 2.0);
  sim.set(b, 3.0);
  sim.run(2);
  BOOST_TEST(interior_holds(sim, large, [](const Index& e) { return 4.0 * e[0]; }));
  BOOST_TEST(interior_holds(sim, small, [](const Index& e) { return 6.0 * e[0]; }));
}

BOOST_AUTO_TEST_CASE(new_numbers_fields_and_symbols_beside_a_run_compile_nothing) {
  std::vector<Field> fields;
  std::vector<Statement> statements;
  fields.reserve(150);
  statements.reserve(150);
  for (int k = 0; k < 150; ++k) statements.emplace_back(fields.emplace_back("u" + std::to_string(k), 1)() *= 0.5);
  Simulation sim(Program(statements), Grid({8}), {.plan = {.optimize = false}});
  const auto use = [&](int k) {
    const Field& u = fields[k];
    const Symbol gain("gain" + std::to_string(k));
    const double a = 0.375 + k;
    sim.set(gain, 2);
    sim.fill(u, a * coord(0) + (a + 1));
    sim.apply({u() = gain * u() - a});
    BOOST_TEST(sim.sum(u() / (Expr(a) / a * 4)) == (2 * (28 * a + 8 * (a + 1)) - 8 * a) / 4);
    BOOST_TEST(sim.min(u() + (k + 2)) == a + 2 + (k + 2));
    BOOST_TEST(sim.max(where(coord(0) == k + 100, 0.0, a)) == a);
  };
  use(0);
  const std::uint64_t compiled = detail::LoadedObject::count();
  for (int k = 1; k < 150; ++k) use(k);
  use(0);
  BOOST_TEST(detail::LoadedObject::count() == compiled);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_shared_code)

BOOST_AUTO_TEST_CASE(numbers_in_shared_code_keep_their_types_and_errors) {
  const Field narrow("narrow", 1, {.dtype = f32}), small("small", 1, {.dtype = u8}), half("half", 1, {.dtype = f16});
  Simulation sim = simulate({narrow() += 1, small() += 1, half() = narrow()}, {5});
  for (const double number : {0.1, 1.0 / 3, 1.0, 1e-41}) {
    sim.fill(narrow, 3);
    sim.apply({narrow() = narrow() / number * number});
    const auto rounded = static_cast<float>(number);
    WEFT_CHECK(interior_holds(sim, narrow, constant(3.0F / rounded * rounded)));
  }
  for (const int number : {7, 200}) {
    sim.fill(small, number);
    sim.fill(half, number);
    BOOST_TEST(sim.sum(small() + half()) == 10 * number);
  }
  WEFT_CHECK_REFUSED("300", sim.fill(small, 300));
}

BOOST_AUTO_TEST_CASE(applied_statements_that_feed_each_other_take_new_numbers) {
  const Field u("u", 1);
  const Symbol total("total");
  Simulation sim = simulate({u() += 1}, {4});
  for (const double number : {1.5, 2.5}) {
    sim.apply({u() = number, set_sum(total, u() * (number + 2)), u() = total - number});
    WEFT_CHECK(interior_holds(sim, u, constant(4 * number * (number + 2) - number)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
