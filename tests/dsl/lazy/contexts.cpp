#include <unordered_map>

#include "tests/dsl/lazy/counting_jit.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::test {
namespace {

template <class T>
struct Flow {
  T density;
  std::array<T, 2> velocity;
  double gamma = 1.4;
};

struct Labelled {
  std::string label;
  Flow<Tensor> flow;
  std::vector<Tensor> tracers;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(array_contexts, CountedContexts)

BOOST_AUTO_TEST_CASE(tensors_share_nothing_with_the_users_arrays) {
  for (const ArrayContext& context : std::vector<ArrayContext>{lazy, eager}) {
    const Array source = listed(f64, {1, 2, 3});
    const Tensor thawed = context.thaw(source), doubled = 2 * thawed;
    source.read_write<double>()(0) = 100;
    context.freeze(thawed).read_write<double>()(1) = 100;
    context.freeze(doubled).read_write<double>()(2) = 100;
    const Array kept = context.freeze(thawed + 1);
    BOOST_CHECK(holds(context.freeze(thawed * doubled), {2, 8, 18}));
    BOOST_CHECK(holds(kept, {2, 3, 4}));
  }
}

BOOST_AUTO_TEST_CASE(thaw_takes_the_interior_and_makes_axes_of_components) {
  const Array array = filled({3, 2}, {.components = {4}, .ghost = 1, .origin = {5, -3}, .layout = Layout::Interleaved});
  const Array frozen = lazy.freeze(lazy.thaw(array));
  WEFT_CHECK(frozen.shape() == Index{3, 2, 4});
  BOOST_CHECK(holds(frozen, [](const Index& at) { return scattered_at(at[0] + 5, at[1] - 3, at[2]); }));
}

BOOST_AUTO_TEST_CASE(a_tensor_frozen_twice_is_computed_once) {
  const Tensor square = x * x, tagged = square.tagged({"part", "square"});
  BOOST_CHECK(holds(lazy.freeze(tagged), {1, 4, 9}));
  BOOST_CHECK(holds(lazy.freeze(tagged), {1, 4, 9}));
  BOOST_CHECK(holds(lazy.freeze(square), {1, 4, 9}));
  BOOST_TEST(jit->runs == 1);
}

BOOST_AUTO_TEST_CASE(new_data_and_new_numbers_compile_nothing) {
  for (const ArrayContext& context : std::vector<ArrayContext>{lazy, eager}) {
    int after_first = 0;
    for (const double dt : {2.0, 0.0, 1.0, -0.25}) {
      const Tensor u = context.thaw(listed(f64, {dt, 1}));
      BOOST_CHECK(holds(context.freeze(u * dt + u * 2), {dt * dt + 2 * dt, dt + 2}));
      if (after_first == 0) after_first = jit->loads;
    }
    BOOST_TEST(jit->loads == after_first);
  }
}

BOOST_AUTO_TEST_CASE(containers_are_frozen_in_one_program) {
  const Tensor shared = (x * x).tagged(tags::stored);
  const std::map<std::string, std::pair<Tensor, Flow<Tensor>>> nested{
      {"a", {shared + 1, {shared - 1, {x, shared}, 2.5}}}};
  const auto [frozen, list] = lazy.freeze(std::tuple{nested, std::vector{shared * 2, shared * 2}});
  BOOST_TEST(jit->runs == 1);
  const Flow<Array>& flow = frozen.at("a").second;
  BOOST_CHECK(holds(frozen.at("a").first, {2, 5, 10}) && holds(flow.density, {0, 3, 8}));
  BOOST_CHECK(holds(flow.velocity[0], {1, 2, 3}) && holds(flow.velocity[1], {1, 4, 9}) && flow.gamma == 2.5);
  BOOST_CHECK(holds(list[1], {2, 8, 18}) && list[0] != list[1]);

  const Flow<Tensor> thawed = eager.thaw(flow);
  const auto [label, again, tracers] = eager.freeze(Labelled{"air", thawed, {-thawed.density}});
  BOOST_CHECK(label == "air" && holds(again.velocity[1], {1, 4, 9}) && holds(tracers[0], {0, -3, -8}));
}

BOOST_AUTO_TEST_CASE(a_function_is_traced_once_for_each_signature) {
  const auto scale = lazy.compile([](const Tensor& u, const Tensor& factor) { return u * (0.5 * factor); });
  Tensor u = x;
  for (const double factor : {4.0, 1.0, 6.0}) u = scale(u, factor);
  BOOST_TEST((jit->runs == 3 && jit->loads == 1 && scale.traces() == 1));
  BOOST_CHECK(holds(lazy.freeze(u), {3, 6, 9}));
  BOOST_TEST(scale(cast(f32, x), 0.1).dtype() == f32);
  BOOST_TEST(scale(x[Slice{1}], 0.1).size() == 2);
  BOOST_TEST(scale(x[Slice{0, 0}], 0.1).size() == 0);
  BOOST_TEST(scale.traces() == 4);
}

BOOST_AUTO_TEST_CASE(a_returned_number_stays_a_number) {
  const auto step = lazy.compile([](const Tensor& u, const Tensor& time) { return std::pair{u + time, time + 0.5}; });
  std::pair<Tensor, Tensor> state{cast(f32, x), 1.0};
  for (int count = 0; count < 3; ++count) state = step(state.first, state.second);
  BOOST_TEST((step.traces() == 1 && state.first.dtype() == f32));
  BOOST_CHECK(holds(lazy.freeze(state.first), {5.5, 6.5, 7.5}));
}

BOOST_AUTO_TEST_CASE(plain_members_are_part_of_the_signature) {
  const auto pressure =
      lazy.compile([](const Labelled& gas) { return gas.flow.gamma * gas.flow.density + gas.tracers.back(); });
  BOOST_CHECK(holds(lazy.freeze(pressure(Labelled{"air", {x, {}, 2}, {x}})), {3, 6, 9}));
  BOOST_CHECK(holds(lazy.freeze(pressure(Labelled{"air", {x, {}, 3}, {x}})), {4, 8, 12}));
  BOOST_CHECK(holds(lazy.freeze(pressure(Labelled{"air", {-x, {}, 3}, {x}})), {-2, -4, -6}));
  BOOST_TEST(pressure.traces() == 2);
}

BOOST_AUTO_TEST_CASE(an_optional_tensor_is_a_container) {
  const auto forced = lazy.compile([](const Tensor& u, const std::optional<Tensor>& force) {
    return force ? std::optional(u + *force) : std::nullopt;
  });
  BOOST_CHECK(holds(lazy.freeze(forced(x, std::optional(x))).value_or(Array({3})), {2, 4, 6}));
  BOOST_CHECK(!lazy.freeze(forced(x, std::optional<Tensor>())));
}

BOOST_AUTO_TEST_CASE(integers_are_raised_to_a_parameter) {
  for (const ArrayContext& context : std::vector<ArrayContext>{lazy, eager}) {
    const auto raise = context.compile([](const Tensor& u, const Tensor& n) { return pow(u, n); });
    BOOST_CHECK(holds(context.freeze(raise(context.arange(-1, 3), 5)), {-1, 0, 1, 32}));
    WEFT_CHECK_REFUSED("negative power -2", raise(context.arange(-1, 3), -2));
    WEFT_CHECK_REFUSED("negative power -1", context.freeze(pow(2, context.arange(-1, 3))));
  }
}

BOOST_AUTO_TEST_CASE(hash_maps_keep_each_tensor_with_its_key) {
  using Fields = std::unordered_map<int, Tensor>;
  const auto shifted = lazy.compile([](Fields fields) {
    for (auto& [key, tensor] : fields) tensor += key;
    return fields;
  });
  Fields fields;
  for (int key = 0; key < 5; ++key) fields[key] = x * key;
  for (const auto& [key, array] : lazy.freeze(shifted(fields)))
    BOOST_CHECK(holds(array, {2. * key, 3. * key, 4. * key}));
}

BOOST_AUTO_TEST_CASE(functions_nest_and_what_they_capture_is_computed_once) {
  const Tensor weight = x * x;
  const auto inner = lazy.compile([&](const Tensor& u) { return u * weight; });
  const auto outer = lazy.compile([&](const Tensor& u) { return std::tuple{inner(inner(u)), u, weight}; });
  const auto [product, same, captured] = outer(x);
  static_cast<void>(outer(x));
  BOOST_TEST(jit->runs == 3);
  BOOST_CHECK(holds(lazy.freeze(product), {1, 32, 243}) && holds(lazy.freeze(same), {1, 2, 3}));
  BOOST_CHECK(holds(lazy.freeze(captured), {1, 4, 9}));
}

BOOST_AUTO_TEST_CASE(misuse_of_traces_and_contexts_is_refused) {
  Tensor escaped;
  const auto leaks = lazy.compile([&](const Tensor& u) { return escaped = u + 1; });
  static_cast<void>(leaks(x));
  WEFT_CHECK_REFUSED("escaped", escaped * 2);
  WEFT_CHECK_REFUSED("escaped", lazy.freeze(escaped));
  WEFT_CHECK_REFUSED("escaped", leaks(escaped));
  const auto peeks = lazy.compile([&](const Tensor& u) { return u * lazy.freeze(sum(u)).read<double>()(); });
  WEFT_CHECK_REFUSED("no value while", peeks(x));
  BOOST_CHECK(holds(lazy.freeze(leaks(x)), {2, 3, 4}));

  const Tensor other = eager.zeros({3});
  WEFT_CHECK_REFUSED("another context", x + other);
  WEFT_CHECK_REFUSED("another context", lazy.freeze(other));
  WEFT_CHECK_REFUSED("another context", leaks(other));
  WEFT_CHECK_REFUSED("'stream'", LazyContext(Device::host(), {.stream = nullptr}));
}

BOOST_AUTO_TEST_CASE(bad_shapes_and_types_are_refused) {
  const Tensor matrix = lazy.zeros({3, 2});
  WEFT_CHECK_REFUSED("'+' cannot broadcast", matrix + x);
  WEFT_CHECK_REFUSED("'with' cannot broadcast", matrix.with(0, x));
  WEFT_CHECK_REFUSED("index 3 is out of range", x[3]);
  WEFT_CHECK_REFUSED("at most 1 indices", x[{0, 0}]);
  WEFT_CHECK_REFUSED("'step'", x[Slice{.step = 0}]);
  WEFT_CHECK_REFUSED("'where'", x[x > 0]);
  WEFT_CHECK_REFUSED("'reshape'", reshape(matrix, {4, -1}));
  WEFT_CHECK_REFUSED("twice", transpose(matrix, {0, -2}));
  WEFT_CHECK_REFUSED("the axis 2", sum(matrix, 2));
  WEFT_CHECK_REFUSED("at least one element", max(x[Slice{0, 0}]));
  WEFT_CHECK_REFUSED("'concatenate'", concatenate({matrix, x}));
  WEFT_CHECK_REFUSED("'matmul'", matmul(matrix, x));
  WEFT_CHECK_REFUSED("'matmul' cannot broadcast", matmul(lazy.zeros({2, 3, 4}), lazy.zeros({3, 4, 2})));
  WEFT_CHECK_REFUSED("'argmax' needs at least one", argmax(x[Slice{0, 0}]));
  WEFT_CHECK_REFUSED("for 'j'", einsum("ij,j", matrix, x));
  WEFT_CHECK_REFUSED("in no operand", einsum("i->k", x));
  WEFT_CHECK_REFUSED("only letters", einsum("i-", x));
  WEFT_CHECK_REFUSED("widths", pad(x, -1));
  WEFT_CHECK_REFUSED("negative", lazy.zeros({-1}));
  WEFT_CHECK_REFUSED("at most 6 axes", lazy.zeros({1 << 30, 1 << 30, 1 << 30}));
  WEFT_CHECK_REFUSED("'arange'", lazy.arange(0, 1, 0));
  WEFT_CHECK_REFUSED("'&'", x & x);
  // NOLINTBEGIN(bugprone-chained-comparison): this is the slip
  WEFT_CHECK_REFUSED("a < b && b < c", 0 < x < 1);
  WEFT_CHECK_REFUSED("a < b && b < c", 1 >= eager.ones({2}) >= 0);
  // NOLINTEND(bugprone-chained-comparison)
  WEFT_CHECK_REFUSED("300 does not fit 'u8'", cast(u8, x) + 300);
  const auto add = lazy.compile([](const Tensor& u, const Tensor& n) { return std::pair{u + n, u + 2 * n}; });
  WEFT_CHECK_REFUSED("-1 does not fit 'u8'", add(cast(u8, x), -1));
  WEFT_CHECK_REFUSED("400 does not fit 'u8'", add(cast(u8, x), 200));
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_is_an_error_wherever_it_comes_from) {
  for (const ArrayContext& context : std::vector<ArrayContext>{lazy, eager}) {
    const Tensor u = context.arange(3.0), given = context.thaw(listed(i32, {0, 3}));
    WEFT_CHECK_REFUSED("index 3 is out of range", context.freeze(u[given]));
    WEFT_CHECK_REFUSED("index -4 is out of range", context.freeze(u[given - 4][1]));
    WEFT_CHECK_REFUSED("index 3 is out of range", context.freeze(u[context.arange(4)]));
    const auto pick = context.compile([](const Tensor& from, const Tensor& at) { return from[at + 1]; });
    WEFT_CHECK_REFUSED("index 4 is out of range", pick(u, given));
    BOOST_CHECK(holds(context.freeze(pick(u, given - 2)), {2, 2}));
  }
}

BOOST_AUTO_TEST_CASE(tensors_outlive_their_context_and_programs_their_temporaries) {
  const Tensor survivor = EagerContext(Device::host(), {.jit = jit}).ones({2});
  BOOST_TEST((survivor + survivor).size() == 2);
  for (int round = 0; round < 2; ++round) {
    for (int size = 2; size < 14; ++size) {
      const Tensor stored = (lazy.arange(size) + round).tagged(tags::stored);
      BOOST_TEST(lazy.freeze(stored[-1] - stored[0]).read<std::int64_t>()() == size - 1);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_tensors)

BOOST_AUTO_TEST_CASE(a_time_loop_runs_on_the_users_stream) {
  const Device device = default_device();
  const detail::GpuHandle stream = device.is_host() ? detail::GpuHandle() : detail::Gpu::of(device).create_stream();
  const LazyContext context(device, {.stream = device.is_host() ? std::nullopt : std::optional(stream.get())});
  const auto step = context.compile([](const Tensor& u, const Tensor& by) { return roll(u, 1, 0) + by; });
  Tensor u = context.thaw(listed(f32, {1, 2, 3, 4}));
  for (int by = 1; by <= 5; ++by) u = step(u, 0.5 * by);
  BOOST_CHECK(holds(context.freeze(u), {11.5, 8.5, 9.5, 10.5}));
}

BOOST_AUTO_TEST_CASE(a_long_contraction_of_f32_keeps_its_small_terms) {
  const LazyContext context(default_device());
  const auto first_is_large = [](const Index& at) { return at[1] == 0 ? 0x1p24 : 1; };
  const Tensor rows = context.thaw(filled({40, 5001}, {.dtype = f32}, first_is_large));
  BOOST_CHECK(holds(context.freeze(einsum("ij->i", rows)), constant(0x1p24 + 5000)));
  BOOST_CHECK(holds(context.freeze(matmul(rows, context.ones({5001}, f32))), constant(0x1p24 + 5000)));
}

BOOST_AUTO_TEST_CASE(a_frozen_array_outlives_the_context_and_its_stream) {
  const Device device = default_device();
  const auto [shared, alone] = [&] {
    const detail::GpuHandle stream = device.is_host() ? detail::GpuHandle() : detail::Gpu::of(device).create_stream();
    const LazyContext context(device, {.stream = device.is_host() ? std::nullopt : std::optional(stream.get())});
    const Tensor u = context.thaw(listed(f64, {1, 2})), twice = 2 * u;
    return std::pair{context.freeze(twice), context.freeze(2 * twice)};
  }();
  const EagerContext other(device);
  BOOST_CHECK(holds(other.freeze(other.thaw(shared) + other.thaw(alone)), {6, 12}));
}

BOOST_AUTO_TEST_CASE(tags_reach_the_generated_source_as_comments) {
  const Field u("u", 1), next("next", 1);
  const Symbol rate("rate"), total("total");
  const Expr value = (u() * u()).tagged({"part", "square"}) + Expr(rate).tagged({"part", "rate"});
  const Kernel kernel =
      build({(next() = value).tagged({"part", "*/ a\nb\\"}), set_sum(total, u()).tagged({"part", "sum"})});
  for (const char* text : {"part=square", "part=rate", "part=sum", R"(part="*/ a?b\\")"}) {
    BOOST_CHECK_MESSAGE(kernel.code(Code::Source).find(text) != std::string::npos, text);
  }
  const Array result({2});
  static_cast<void>(kernel({{u, listed(f64, {2, 3})}, {next, result}, {rate, 1}}));
  BOOST_CHECK(holds(result, {5, 10}));
}

BOOST_AUTO_TEST_CASE(gathers_are_checked_and_sums_spread) {
  const LazyContext context(default_device());
  const auto total =
      context.compile([&](const Tensor& by) { return sum(context.arange(2000)[context.arange(1500) + by]); });
  BOOST_TEST(context.freeze(total(500)).read<std::int64_t>()() == 1500 * (500 + 1999) / 2);
  WEFT_CHECK_REFUSED("index 2000 is out of range", total(501));
}

BOOST_AUTO_TEST_CASE(a_kernel_is_a_node_of_a_graph) {
  const Field u("u", 1), next("next", 1, {.components = {2}});
  const Symbol weight("weight"), total("total");
  const Kernel kernel = build({next()[1] = weight * (u(1) - u(-1)), set_sum(total, u())});
  for (const ArrayContext& context :
       std::vector<ArrayContext>{LazyContext(default_device()), EagerContext(default_device())}) {
    const Tensor before = context.full({4, 2}, 7.0), values = context.thaw(listed(f64, {1, 2, 4, 8}));
    const auto results = apply_kernel(kernel, {{u, values}, {next, before}, {weight, values[1]}});
    const auto [column, reduced, unchanged] =
        context.freeze(std::tuple{results.at("next")[{Slice{}, 1}], results.at("total"), before});
    BOOST_CHECK(holds(column, {7, 6, 12, 7}) && holds(reduced, constant(6)) && holds(unchanged, constant(7)));
    WEFT_CHECK_REFUSED("one tensor for 'next'", apply_kernel(kernel, {{u, values}, {weight, 1}}));
    WEFT_CHECK_REFUSED("needs 1 axes", apply_kernel(kernel, {{u, before}, {next, before}, {weight, 1}}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
