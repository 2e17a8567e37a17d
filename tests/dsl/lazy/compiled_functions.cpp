// Loops over compiled functions, arguments that are given up, and what a compiled function tells about itself.
#include "tests/dsl/lazy/counting_jit.hpp"
#include "tests/support/occurrences.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/dsl/lazy/tensors/tensor_value.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::test {
namespace {

Tensor diffused(const Tensor& u, const Tensor& rate) { return u + rate * (roll(u, 1, 0) - 2 * u + roll(u, -1, 0)); }

struct Halving {
  Tensor value;
  Tensor passes;
};

Halving halved(const Halving& state) { return {state.value / 2, state.passes + 1}; }
Tensor is_large(const Halving& state) { return max(state.value) > 1; }

}  // namespace

BOOST_AUTO_TEST_SUITE(device_tensor_loops)

BOOST_AUTO_TEST_CASE(a_loop_equals_a_plain_one) {
  constexpr int n = 5000, steps = 9;
  std::vector<double> now(n), next(n);
  for (int i = 0; i < n; ++i) now[i] = scattered_at(i);
  for (int step = 0; step < steps; ++step, now.swap(next)) {
    for (int i = 0; i < n; ++i) next[i] = now[i] + 0.25 * (now[(i + n - 1) % n] - 2 * now[i] + now[(i + 1) % n]);
  }
  const LazyContext context(default_device());
  const Tensor start = context.thaw(filled({n}));
  const auto step = context.compile(diffused);
  BOOST_CHECK(holds(context.freeze(step.repeated(steps)(start, 0.25)), now));
  BOOST_CHECK(holds(context.freeze(step.repeated(4)(step.repeated(5)(start, 0.25), 0.25)), now));
  BOOST_CHECK(holds(context.freeze(step.repeated(0)(start, 0.25)), scattered));
  BOOST_TEST(step.traces() == 1);
}

BOOST_AUTO_TEST_CASE(a_loop_keeps_the_cells_around_its_region) {
  constexpr int n = 5000;
  const LazyContext context(default_device());
  const auto step =
      context.compile([](const Tensor& u) { return u.with(Slice{1, -1}, u[Slice{0, -2}] - u[Slice{2}]); });
  for (const int steps : {3, 4}) {
    std::vector<double> now(n);
    for (int i = 0; i < n; ++i) now[i] = scattered_at(i) + steps;
    const Tensor start = context.thaw(listed(f64, now));
    std::vector<double> next = now;
    for (int pass = 0; pass < steps; ++pass, now.swap(next)) {
      for (int i = 1; i + 1 < n; ++i) next[i] = now[i - 1] - now[i + 1];
    }
    BOOST_CHECK(holds(context.freeze(step.repeated(steps)(start)), now));
  }
}

BOOST_AUTO_TEST_CASE(a_solver_runs_until_its_condition_fails) {
  const LazyContext lazy(default_device());
  const EagerContext eager(default_device());
  for (const ArrayContext* context : std::array<const ArrayContext*, 2>{&lazy, &eager}) {
    const auto step = context->compile(halved);
    const Tensor start = context->thaw(listed(f64, {3, 40, -8}));
    const Halving end = step.repeated_while(is_large, 6)(Halving{start, 0});
    BOOST_CHECK(holds(context->freeze(end.value), {3.0 / 64, 0.625, -0.125}));
    BOOST_TEST(context->freeze(end.passes).read<std::int64_t>()() == 6);
    BOOST_TEST(context->freeze(step.repeated_while(is_large, 6)(end).passes).read<std::int64_t>()() == 6);
    WEFT_CHECK_REFUSED("still holds after 5 passes", step.repeated_while(is_large, 5)(Halving{start, 0}));
    BOOST_CHECK(holds(context->freeze(start), {3, 40, -8}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(compiled_functions, CountedContexts)

BOOST_AUTO_TEST_CASE(a_state_may_change_places) {
  using Three = std::array<Tensor, 3>;
  const auto step = lazy.compile([](const Three& s, const Tensor& fixed) { return Three{s[1], s[0] + s[1], fixed}; });
  const Three end = step.repeated(10)(Three{0 * x, x, -x}, 2 * x);
  BOOST_CHECK(holds(lazy.freeze(end[0]), {55, 110, 165}));
  BOOST_CHECK(holds(lazy.freeze(end[1]), {89, 178, 267}));
  BOOST_CHECK(holds(lazy.freeze(end[2]), {2, 4, 6}));
  const auto turn = lazy.compile([](const Three& s) { return Three{s[1], s[2], s[0]}; });
  BOOST_CHECK(holds(lazy.freeze(turn.repeated(4)(Three{x, 2 * x, x})[0]), {2, 4, 6}));
  BOOST_CHECK(holds(lazy.freeze(x), {1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(a_state_may_start_as_a_plain_number) {
  const auto add = lazy.compile([](const Tensor& total, const Tensor& u) { return total + u; });
  BOOST_CHECK(holds(lazy.freeze(add.repeated(5)(0, x)), {5, 10, 15}));
  const auto twice = lazy.compile([&](const Tensor& u) { return add.repeated(2)(u, u); });
  BOOST_CHECK(holds(lazy.freeze(twice(x)), {3, 6, 9}));
}

BOOST_AUTO_TEST_CASE(loops_that_cannot_be_are_refused) {
  const auto grow = lazy.compile([](const Tensor& u) { return pad(u, 1, 0); });
  WEFT_CHECK_REFUSED("keep changing", grow.repeated(100)(x));
  const auto negate = lazy.compile([](const Tensor& u) { return -u; });
  WEFT_CHECK_REFUSED("was given -1", negate.repeated(-1)(x));
  WEFT_CHECK_REFUSED("one boolean", negate.repeated_while([](const Tensor& u) { return u > 0; }, 3)(x));
  const auto solve = negate.repeated_while([](const Tensor& u) { return any(u > 0); }, 3);
  WEFT_CHECK_REFUSED("call the loop outside", lazy.compile([&](const Tensor& u) { return solve(u); })(x));
}

BOOST_AUTO_TEST_CASE(only_what_is_given_up_is_overwritten) {
  const auto doubled = lazy.compile([](const Tensor& u) { return 2 * u; });
  Tensor u = doubled(x);
  const Tensor twin = u, pending = u + 1;
  Tensor v = doubled(std::move(u));
  WEFT_CHECK_REFUSED("std::move", lazy.freeze(u));  // NOLINT(bugprone-use-after-move): that is what is tested
  BOOST_CHECK(holds(lazy.freeze(twin), {2, 4, 6}));
  BOOST_CHECK(holds(lazy.freeze(pending), {3, 5, 7}));
  const auto memory_of = [](const Tensor& tensor) { return &detail::storage_of(tensor.node().value->array()); };
  const auto* const before = memory_of(v);
  v = doubled(std::move(v));
  BOOST_TEST(memory_of(v) == before);
  BOOST_CHECK(holds(lazy.freeze(v), {8, 16, 24}));
}

BOOST_AUTO_TEST_CASE(old_traces_of_a_changing_number_are_let_go) {
  struct Scaled {
    Tensor u;
    double factor;
  };
  const auto scale = lazy.compile([](const Scaled& a) { return a.u * a.factor; });
  const auto call = [&](double factor) { return holds(lazy.freeze(scale(Scaled{x, factor})[0]), constant(factor)); };
  for (int factor = 2; factor < 42; ++factor) BOOST_CHECK(call(factor));
  const int loads = jit->loads;
  BOOST_CHECK(call(41));
  BOOST_TEST((scale.traces() == 40 && jit->loads == loads));
  BOOST_CHECK(call(10));
  BOOST_TEST((scale.traces() == 41 && jit->loads > loads));
}

BOOST_AUTO_TEST_CASE(a_plan_has_the_users_names_boundaries_and_tiles) {
  const LazyContext context(Device::host());
  const Tensor u = context.thaw(filled({80, 80}));
  const auto step = context.compile(diffused, {.arguments = {"heat", "rate"}});
  BOOST_TEST((mentions(step.plan(u, 0.1), "'heat'") && mentions(step.plan(u, 0.1), "boundary")), step.plan(u, 0.1));
  const auto tiled = context.compile(diffused, {.plan = PlanOptions{.tile_steps = 4, .tile_shape = {0, 8}}});
  BOOST_TEST(mentions(tiled.repeated(8).plan(u, 0.1), "4 steps"), tiled.repeated(8).plan(u, 0.1));
  WEFT_CHECK_REFUSED("has 1 names", context.compile(diffused, {.arguments = {"heat"}})(u, 0.1));
  WEFT_CHECK_REFUSED("only a lazy context", eager.compile(diffused).plan(eager.ones({4}), 0.1));
}

BOOST_AUTO_TEST_CASE(a_profile_counts_each_tag_exactly_through_fusion) {
  constexpr std::int64_t n = 96;
  const LazyContext context(Device::host());
  const Tensor u = context.thaw(filled({n, n}));
  const Tag square{"term", "square"}, update{"term", "update"};
  const auto step = [&](const Tensor& a) {
    const Tensor squared = (a * a).tagged(square).tagged(tags::stored);
    return (a + (roll(squared, 1, 1) - squared) * 0.01).tagged(update);
  };
  for (const PlanOptions& plan : {PlanOptions{}, PlanOptions{.tile_steps = 2, .tile_shape = {0, 16}}}) {
    const RunProfile profile = context.compile(step, {.plan = plan}).repeated(4).profile(u);
    BOOST_TEST(profile.cost.exclusive(square).flops == 4 * n * n);
    BOOST_TEST(profile.cost.exclusive(update).flops == 4 * 3 * n * n);
  }
  BOOST_TEST(context.compile(diffused).profile(u, 0.1).cost.untagged().flops == 5 * n * n);
  const auto two_kinds = context.compile([&](const Tensor& a) { return step(a).tagged({"side", "left"}); });
  WEFT_CHECK_REFUSED("'side'", two_kinds.profile(u));
  BOOST_TEST(two_kinds.profile_by("term", u).cost.exclusive(square).flops == n * n);
}

BOOST_AUTO_TEST_CASE(a_generated_program_knows_its_tensors) {
  const Tensor u = lazy.thaw(filled({5000})), next = diffused(u, 0.25);
  const GeneratedProgram program = generate_program({{"next", next}}, {.arguments = {{"heat", u}}});
  BOOST_TEST(program.field(u).name() == "heat");
  BOOST_CHECK(program.field(next) == program.result("next"));
  WEFT_CHECK_REFUSED("no field", program.field(x));
  Simulation sim(program, Grid(), {.arrays = program.arrays()});
  sim.run();
  BOOST_TEST(sim.array(program.field(next)).read<double>()(0) == lazy.freeze(next).read<double>()(0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
