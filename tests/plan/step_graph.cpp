// What fusion, inlining and the sharing of arrays make of a step, and what the plan then says.
#include "weft/plan/graph/step_graph.hpp"

#include "tests/support/simulations.hpp"
#include "weft/plan/make_plan.hpp"

namespace weft::test {
namespace {

int stages_in(const Simulation& sim) {
  int count = 0;
  detail::for_each_task<detail::KernelTask>(sim.plan().step, [&](const auto& task) { count += task.halo ? 0 : 1; });
  return count;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(step_graph)

BOOST_AUTO_TEST_CASE(fusion_does_not_depend_on_where_other_statements_stand) {
  const Field u("u", 1), v("v", 1), a("a", 1), b("b", 1);
  const Symbol gain("gain");
  const Statement first = a() = 2 * u(), second = b() = a() + gain * v(1);
  Program others{fill_ghosts(v, Periodic{}), set_scalar(gain, 3)};
  for (int k = 0; k < 40; ++k) others = {others, set_scalar(Symbol("s" + std::to_string(k)), k)};
  for (const Program& step : {Program{others, first, second}, Program{first, others, second}}) {
    Simulation sim(step, Grid({5}));
    BOOST_TEST(stages_in(sim) == 1);
    assign(sim, u);
    assign(sim, v);
    sim.run();
    BOOST_TEST(
        interior_holds(sim, b, [](const Index& e) { return 2 * scattered(e) + 3 * scattered_at(wrap(e[0] + 1, 5)); }));
  }
}

BOOST_AUTO_TEST_CASE(a_stage_passes_a_loop_whose_stores_are_dead) {
  const Field u("u", 1), w("w", 1);
  const Symbol largest("largest");
  Simulation sim({set_max(largest, w()), repeat(3, {w() = u()}), w() = u() + 1}, Grid({4}));
  BOOST_TEST(stages_in(sim) == 1);
  sim.run(2);
  BOOST_TEST(sim.get<double>(largest) == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_fusion_names_its_cause_and_a_remedy) {
  const Field u("u", 1), a("a", 1), b("b", 1), namesake("u", 1);
  const Symbol total("total"), half("half");
  const auto says = [](const Program& step, const std::string& text) {
    return plan_says(Simulation(step, Grid({8})), text);
  };
  BOOST_TEST(says({a() = u(), b() = a(1)}, "the stage for 'b' is not fused with the stage for 'a': one writes 'a'"));
  BOOST_TEST(says({a() = u(), b() = a() + namesake()}, "different fields or symbols called 'u'; rename one"));
  BOOST_TEST(says({set_sum(total, u()), b() = u() / total}, "the whole reduction 'total'"));
  BOOST_TEST(says({set_sum(total, u()), set_scalar(half, total / 2), b() = u() / half},
                  "a scalar statement must run between"));
  BOOST_TEST(says({a() = u(), stage(b() = a(), {.box = Box{{0}, {4}}})}, "give both one '.box'"));
}

BOOST_AUTO_TEST_CASE(stages_that_no_kernel_could_hold_together_still_run) {
  const Field u("u", 2), v("v", 2), t = Field::temporary("t", 2), row("row", 1, {.axes = {0}});
  const Field index = Field::temporary("index", 2, {.dtype = i64});
  const Symbol x("x"), k("k", i64);
  const std::vector<Slice> one_row{{}, Slice::at(1)};
  const auto ones = [&](const Program& step) {
    Simulation sim({u() = 1, step}, Grid({4, 3}));
    sim.run();
    return sim.sum(v());
  };
  BOOST_TEST(ones({t() = u(), add_into(u(), t()), v() = u()}) == 24);
  BOOST_TEST(ones({stage({let(x, u()), t() = x}), stage({let(x, t() + 1), v() = x})}) == 24);
  BOOST_TEST(ones({t() = sum_over(k, 0, 3, u() * k), v() = sum_over(k, 0, 2, t() + k)}) == 84);
  BOOST_TEST(ones({stage(row() = u(), {.iteration_slice = one_row}), stage(v() = u(), {.iteration_slice = one_row})}) ==
             4);
  // An index from a field is clamped on request, whatever the field was computed from.
  BOOST_TEST(ones(Program({index() = 100, v() = u.at(index(), 0)}, {.checked = false})) == 12);
}

BOOST_AUTO_TEST_CASE(a_value_is_handed_on_only_where_its_bits_stay) {
  const Field u("u", 2), v("v", 2), w("w", 2), top("top", 1, {.axes = {0}});
  const Field t = Field::temporary("t", 2), narrow = Field::temporary("narrow", 2, {.dtype = i32});
  const StageOptions upward{.sweep = Sweep{1}};
  const std::vector<Program> steps{{stage(top() += u(), upward), stage(v() = u() / top(), upward)},
                                   {t() = top() * u(), stage(top() += t(), upward), v() = top()},
                                   {when(coord(1) == 4, top() = u()), v() = u() - top()},
                                   {t() = top() + u(), when(coord(1) == 2, top() = t()), v() = top()},
                                   {t() = 3, v() = pow(u(), t())},
                                   {w() = 3, v() = pow(u(), w())},
                                   Program({t() = 3, v() = u() / t()}, {.math = Math::Fast}),
                                   {narrow() = where(u() > 1, Expr(2'000'000'000), Expr(3)) * 4 / 3, v() = narrow()}};
  for (const Program& step : steps) {
    const Program whole{u() = 0.7 + 0.13 * coord(0) + 0.017 * coord(1), top() = 1, step};
    Simulation planned(whole, Grid({6, 5})), plain(whole, Grid({6, 5}), {.plan = {.optimize = false}});
    planned.run();
    plain.run();
    const auto expected = plain.array(v).read<double>();
    BOOST_TEST(holds(planned.array(v), [&](const Index& e) { return expected(e[0], e[1]); }));
  }
}

BOOST_AUTO_TEST_CASE(a_temporary_that_is_used_again_is_inlined_version_by_version) {
  const Field u("u", 1), v("v", 1), t = Field::temporary("t", 1), s = Field::temporary("s", 1);
  Simulation sim({t() = u() + 1, s() = 2 * t(), t() = t() * u(), v() = s() - t()}, Grid({6}));
  BOOST_TEST(stages_in(sim) == 1);
  assign(sim, u);
  sim.run();
  BOOST_TEST(interior_holds(sim, v, [](const Index& e) { return (scattered(e) + 1) * (2 - scattered(e)); }));
}

BOOST_AUTO_TEST_CASE(a_temporary_whose_readers_become_one_kernel_is_not_stored) {
  const Field u("u", 1), v("v", 1), dear = Field::temporary("dear", 1);
  const Field a = Field::temporary("a", 1, {.tags = {tags::stored}}),
              b = Field::temporary("b", 1, {.tags = {tags::stored}});
  Simulation sim({dear() = exp(sin(cos(exp(sin(u()))))), a() = dear() + 1, b() = 2 * dear(),
                  v() = a(1) + a(-1) - b(1) / 2 - b(-1) / 2},
                 Grid({1 << 14}));
  BOOST_TEST(plan_says(sim, "'dear': not stored"));
  sim.fill(u, 0.5, Region::All);
  sim.run();
  BOOST_TEST(interior_holds(sim, v, constant(2), 1e-12));
}

BOOST_AUTO_TEST_CASE(temporaries_with_boundaries_share_arrays) {
  std::vector<Field> fields{Field("u", 1)};
  std::vector<Statement> step;
  for (int k = 0; k < 6; ++k) {
    const Field from = fields.back();
    fields.push_back(k == 5 ? Field("v", 1) : Field::temporary("t" + std::to_string(k), 1));
    step.insert(step.end(), {fill_ghosts(from, Dirichlet{k, Wall::OnGhost}), fields.back()() = from(-1)});
  }
  Simulation sim(step, Grid({9}));
  BOOST_TEST(plan_says(sim, "'t2' reuses the array of 't0'"));
  BOOST_TEST(plan_says(sim, "'t4' reuses the array of 't0'"));
  assign(sim, fields.front());
  sim.run(2);
  BOOST_TEST(interior_holds(sim, fields.back(), [](const Index& e) {
    return e[0] < 6 ? static_cast<double>(5 - e[0]) : scattered_at(e[0] - 6);
  }));
}

BOOST_AUTO_TEST_CASE(a_temporary_is_computed_where_an_affine_access_needs_it) {
  const Field u("u", 1), v("v", 1), t = Field::temporary("t", 1);
  for (const auto& [index, cells] :
       {std::pair{coord(0) / 4, "[0:2]"}, std::pair{floor_div(11 - coord(0), 2), "[2:6]"}}) {
    BOOST_TEST(plan_says(Simulation({t() = exp(u()), v() = t.at(index)}, Grid({8}), {.plan = {.optimize = false}}),
                         std::string("the stage for 't' on ") + cells));
  }
}

BOOST_AUTO_TEST_CASE(a_plan_gives_what_each_kernel_takes) {
  const Field u("u", 2), v("v", 2), t = Field::temporary("t", 2);
  const Program step{fill_ghosts(u, Neumann{}), t() = u(1, 0) - u(), v() = t() - t(-1, 0)};
  const Simulation sim(step, Grid({64, 64}), {.plan = {.cpu_optim = CpuOptimConfig{.lanes = 2}}});
  BOOST_TEST(plan_says(sim, "on [0:64, 0:64], with 't' inlined: 16 bytes and 3 operations a cell, vector width 2\n"));
  BOOST_TEST(plan_says(sim, "the boundaries of 'u': 2 kernels, which move 2048 bytes in all\n"));
  const Field log("log", 1, {.shape = {100}});
  BOOST_TEST(plan_says(Simulation({record(log, Symbol("s"))}, Grid({64, 64})), "'record log': 8 bytes"));
}

BOOST_AUTO_TEST_CASE(options_that_cannot_take_effect_are_refused) {
  const Field u("u", 2), next("next", 2), line("line", 1);
  const Symbol total("total");
  const Program stencil{next() = u(1, 0), swap_buffers(u, next)};
  const auto plan_with = [](const Program& step, const Index& shape, const PlanOptions& options) {
    return Simulation(step, Grid(shape), {.plan = options});
  };
  WEFT_CHECK_REFUSED("'tile_steps' cannot take effect: it holds the call 'look'",
                     plan_with({stencil, call("look", [](Simulation&) {})}, {8, 8}, {.tile_steps = 2}));
  WEFT_CHECK_REFUSED("'tile_steps' cannot take effect: the reduction 'total' is needed at once",
                     plan_with({set_sum(total, u()), u() /= total}, {8, 8}, {.tile_steps = 2}));
  WEFT_CHECK_REFUSED("'tile_shape' cannot take effect: the stage for 'line' has too few axes",
                     plan_with({line() += 1}, {8}, {.tile_shape = {4}}));
  WEFT_CHECK_REFUSED("sweeps run along the axes to tile",
                     plan_with({stage(u() += u(0, -1), {.sweep = Sweep{1}})}, {8, 8}, {.tile_shape = {0, 4}}));
  BOOST_TEST(plan_says(plan_with({repeat(20, stencil), call("look", [](Simulation&) {})}, {8, 8}, {.tile_steps = 2}),
                       "up to 2 steps"));
}

BOOST_AUTO_TEST_CASE(the_verifier_finds_a_stage_that_has_moved_or_gone) {
  const Field u("u", 1), v("v", 1), w("w", 1);
  const Program body{v() = u(), w() = v(1), swap_buffers(u, w)};
  for (const Program& step : {body, Program{repeat(3, body)}, Program{if_then(time_step() > 0, body)}}) {
    const detail::Plan plan = detail::make_plan({.program = step, .grid = Grid({8}), .options = {.optimize = false}});
    BOOST_CHECK_NO_THROW(detail::verify(plan, "nothing"));
    for (const bool swaps : {false, true}) {
      detail::Plan broken = plan;
      detail::Block* block = &broken.step;
      detail::for_each_block(broken.step.back(), [&](detail::Block& inner) { block = inner.empty() ? block : &inner; });
      swaps ? std::swap((*block)[1], (*block)[2]) : void(block->erase(block->begin()));
      WEFT_CHECK_REFUSED("finds another version", detail::verify(broken, "a slip"));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
