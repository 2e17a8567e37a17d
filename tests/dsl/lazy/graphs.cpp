// What becomes of a graph: which nodes are stored, where its tags go, and what it costs.
#include "tests/dsl/lazy/counting_jit.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/statement_node.hpp"

namespace weft::test {
namespace {

const Tag flux{"operation", "flux"}, volume{"operation", "volume"}, left{"side", "left"};

Tensor smoothed(const Tensor& u) { return u[Slice{0, -2}] + u[Slice{1, -1}] + u[Slice{2}]; }
Program program_of(const Tensor& result) {
  return generate_program({{"result", result}}, {.propagate = {"operation"}});
}
std::size_t statements_of(const Tensor& result) { return program_of(result).statements().size(); }
std::int64_t flops_of(const Tensor& result) { return attribute_cost(program_of(result), "operation").total().flops; }

struct LongTensor : CountedContexts {
  static constexpr std::int64_t n = 1000;
  Tensor u = lazy.thaw(filled({n}));
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tensor_graphs, LongTensor)

BOOST_AUTO_TEST_CASE(a_node_is_stored_if_repeating_it_costs_more) {
  BOOST_TEST(statements_of(smoothed(u * u)) == 1);
  BOOST_TEST(statements_of(smoothed(exp(u))) == 2);
  const Tensor costly = exp(u);
  BOOST_TEST(statements_of(costly * costly + costly) == 1);
  BOOST_TEST(statements_of(costly[{Slice{}, new_axis}] * u) == 2);
  BOOST_TEST(flops_of(costly[5]) == 1);
}

BOOST_AUTO_TEST_CASE(the_components_of_a_flux_are_one_stage) {
  const Slice lower{{}, -1}, upper{1};
  constexpr std::int64_t cells = 50'000;
  const Tensor v = lazy.thaw(filled({cells})), speed = exp(sin(v[lower] * v[upper]));
  const Tensor first = speed * v[lower], second = speed * v[upper];
  const Tensor result = (first[upper] - first[lower]) * (second[upper] - second[lower]);
  BOOST_TEST(statements_of(result) == 2);
  BOOST_TEST(flops_of(result) == 5 * (cells - 1) + 3 * (cells - 2));
}

BOOST_AUTO_TEST_CASE(tags_override_the_choice) {
  BOOST_TEST(statements_of(smoothed((u * u).tagged(tags::stored))) == 2);
  BOOST_TEST(statements_of(smoothed((2 * exp(u)).tagged(tags::inlined))) == 1);
  const Program named = program_of(smoothed((u * u).tagged(tags::named("a */ \"square\"")).tagged(left)));
  const auto& stage = std::get<detail::Stage>(named.statements()[0].node().action);
  const Field field = create_kernel(stage.assignments).footprints().back().field;
  BOOST_TEST((field.name() == "a */ \"square\"" && field.options().tags.contains(left)));
  const Tensor twins = (x + 1).tagged(tags::named("input")) * (x - 1).tagged(tags::named("input"));
  BOOST_CHECK(holds(lazy.freeze(twins), {0, 3, 8}));
}

BOOST_AUTO_TEST_CASE(a_chain_of_stencils_costs_in_proportion_to_its_length) {
  Tensor sliced = u, rolled = u, updated = u;
  for (int step = 1; step <= 40; ++step) {
    sliced = smoothed(sliced);
    rolled = roll(rolled, 1, 0) + rolled + roll(rolled, -1, 0);
    updated = updated.with(Slice{1, -1}, smoothed(updated));
    if (step % 20 != 0) continue;
    for (const Tensor& chain : {sliced, rolled, updated}) BOOST_TEST(flops_of(chain) <= 10 * step * 2 * n);
  }
  Tensor ones = lazy.ones({41}, i64);
  for (int step = 0; step < 20; ++step) ones = smoothed(ones);
  BOOST_TEST(lazy.freeze(ones).read<std::int64_t>()(0) == 3486784401);  // 3^20
}

BOOST_AUTO_TEST_CASE(deep_graphs_neither_blow_up_nor_overflow_the_stack) {
  Tensor square = lazy.full({2}, -1.0);
  for (int count = 0; count < 500; ++count) square *= square;
  BOOST_CHECK(holds(lazy.freeze(square), {1, 1}));
  Tensor total = x;
  for (int count = 0; count < 20'000; ++count) total += x;
  BOOST_CHECK(holds(lazy.freeze(total), {20'001, 40'002, 60'003}));
  for (int count = 0; count < 1'000'000; ++count) total += x;
  WEFT_CHECK_REFUSED("past the limit", lazy.freeze(total));
}

BOOST_AUTO_TEST_CASE(tags_do_not_prevent_sharing) {
  const Tensor both = sin(u).tagged(flux) + sin(u).tagged(volume);
  const CostReport cost = attribute_cost(program_of(both), "operation");
  WEFT_CHECK(cost.shared() == Cost{n, 8 * n} && cost.untagged() == Cost{n, 8 * n} && cost.exclusive(flux) == Cost{});
}

BOOST_AUTO_TEST_CASE(statements_carry_the_tags_of_what_they_evaluate) {
  const Tensor stored = (exp(u.tagged(volume)).tagged(flux).tagged(left) + 1).tagged(tags::stored);
  const Program program = program_of((stored * stored).tagged(volume));
  WEFT_CHECK(program.statements()[0].tags() == TagSet{flux} && program.statements()[1].tags() == TagSet{volume});
  BOOST_TEST(generate_program({{"result", stored}}).statements()[0].tags().empty());

  const auto& stage = std::get<detail::Stage>(program.statements()[0].node().action);
  BOOST_TEST(detail::concat(create_kernel(stage.assignments)).find("operation=flux") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(written_statements_carry_the_tags_of_their_formulas) {
  const Field a("a", 1, {.tags = {volume}}), b("b", 1);
  const Statement statement = b() = (2 * a().tagged(left)).tagged(flux) + 1;
  WEFT_CHECK(statement.tags().empty() && statement.tags({"operation"}) == TagSet{flux});
  WEFT_CHECK(statement.tagged(volume).tags({"side"}) == TagSet{volume, left});
}

BOOST_AUTO_TEST_CASE(a_tag_covers_stored_nodes_up_to_the_next_tag) {
  const Tensor common = (u * u).tagged(tags::stored);
  const Tensor first = (sin(common).tagged(flux) * 3).tagged(tags::stored);
  const Tensor result = (first + common).tagged(volume) - 1;
  const CostReport cost = attribute_cost(program_of(result), "operation");
  WEFT_CHECK(cost.shared() == Cost{n, 16 * n});               // common
  WEFT_CHECK(cost.exclusive(flux) == Cost{n, 8 * n});         // the sine and its read
  WEFT_CHECK(cost.exclusive(volume) == Cost{2 * n, 24 * n});  // the product with its store, the sum with its reads
  WEFT_CHECK(cost.untagged() == Cost{n, 8 * n} && cost.total() == Cost{5 * n, 56 * n});
}

BOOST_AUTO_TEST_CASE(a_tag_on_a_view_or_a_sum_ends_at_the_tag_of_its_operand) {
  const Tensor inner = sin(u * u).tagged(flux);
  for (const Tensor& outer : {roll(inner, 1, 0), inner[Slice{.step = -1}], reshape(inner, {n, 1})}) {
    const CostReport cost = attribute_cost(program_of(outer.tagged(volume)), "operation");
    WEFT_CHECK(cost.exclusive(flux) == Cost{2 * n, 8 * n} && cost.exclusive(volume) == Cost{0, 8 * n});
  }
  const Tensor spread = sin(lazy.thaw(filled({2 * n}))).tagged(flux);
  const CostReport cost = attribute_cost(program_of(sum(spread).tagged(volume)), "operation");
  WEFT_CHECK(cost.exclusive(flux) == Cost{2 * n, 16 * n} && cost.exclusive(volume) == Cost{2 * n, 8});
}

BOOST_AUTO_TEST_CASE(a_written_program_is_attributed_through_loops_swaps_and_symbols) {
  const Field a("a", 1), b("b", 1), c("c", 1);
  const Symbol norm("norm");
  const Program program{repeat(3, {b() = a() * a(), swap_buffers(a, b)}), set_sum(norm, a()),
                        Statement(c() = c() / norm).tagged(flux), b() = b() + 1};
  const CostReport cost = attribute_cost(program, "operation", Grid({10}));
  WEFT_CHECK(cost.exclusive(flux) == Cost{50, 720} && cost.untagged() == Cost{10, 160});
}

BOOST_AUTO_TEST_CASE(a_profile_adds_time_and_marks_what_it_splits) {
  const Tensor fused = (u * u).tagged(flux), other = (u + 1).tagged(volume), apart = transpose(reshape(u, {2, -1}));
  const Tag moved{"operation", "move"};
  const GeneratedProgram program = generate_program(
      {{"fused", fused}, {"other", other}, {"apart", apart.tagged(moved)}}, {.propagate = {"operation"}});
  Simulation simulation(program, Grid(), {.arrays = program.arrays()});
  simulation.run();
  const RunProfile profile = simulation.profile(3, "operation");
  BOOST_CHECK(holds(simulation.array(program.result("other")), [](const Index& at) { return scattered(at) + 1; }));
  BOOST_REQUIRE(profile.entries.size() == 2);
  BOOST_TEST((profile.entries[0].tags.contains(flux) && profile.entries[0].tags.contains(volume) &&
              profile.entries[0].runs == 3));
  const Cost split = profile.cost.exclusive(flux), whole = profile.cost.exclusive(moved);
  BOOST_TEST((split.flops == 3 * n && split.seconds > 0 && split.estimated));
  BOOST_TEST((std::abs(whole.seconds / profile.entries[1].seconds - 1) < 1e-12 && !whole.estimated));
  BOOST_TEST(std::abs(profile.cost.total().seconds / (profile.entries[0].seconds + profile.entries[1].seconds) - 1) <
             1e-12);
  BOOST_TEST(detail::concat(profile).find("operation=flux") != std::string::npos);
  BOOST_TEST(simulation.step() == 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
