// Costly formulas that recur at shifted cells, and what temporaries cost in windows.
#include <cmath>
#include <random>

#include "tests/support/simulations.hpp"
#include "tools/bench/programs.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/plan/optimize/best_closure.hpp"

namespace weft::test {
namespace {

struct RecurringFields {
  Field u{"u", 2}, v{"v", 2}, w{"w", 2};
  Symbol gain{"gain"};
  PlanOptions small_tiles{.tile_shape = {0, 4}};

  static detail::Plan planned(const Program& step, const PlanOptions& options = {}, const Index& shape = {4096, 4096},
                              Target target = Target::Cpu) {
    const detail::CpuProperties cpu{.instruction_set = InstructionSet::Avx512,
                                    .threads = 2,
                                    .cores = 2,
                                    .l2_bytes = 2 << 20,
                                    .l3_bytes = 32 << 20,
                                    .distant_l3 = true};
    return detail::make_plan({.program = step,
                              .grid = Grid(shape),
                              .options = options,
                              .machine = {.target = target, .cpu = cpu},
                              .jit = no_jit,
                              .runs_own_code = target == Target::Cpu});
  }

  /// Those of one step, without any second way to run it.
  static std::vector<detail::KernelTask> stages_in(const detail::Block& block) {
    std::vector<detail::KernelTask> stages;
    for (const detail::Task& task : block) {
      if (const auto* tiled = task.as<detail::TiledTask>())
        std::ranges::copy(stages_in(tiled->body), std::back_inserter(stages));
      if (const auto* kernel = task.as<detail::KernelTask>(); kernel != nullptr && !kernel->halo)
        stages.push_back(*kernel);
    }
    return stages;
  }

  /// How often a cell computes the operation. Rims round to nothing.
  static std::int64_t times_computed(const detail::Plan& plan, detail::Op op) {
    double count = 0;
    for (const detail::KernelTask& stage : stages_in(plan.step)) {
      const detail::Body& body = stage.function.body();
      for (const detail::NodeId id : reachable(body, effect_roots(body)))
        count += body[id].op == op ? static_cast<double>(stage.box.cells()) : 0;
    }
    return std::llround(count / static_cast<double>(plan.grid.whole().cells()));
  }

  static std::int64_t exponentials(const detail::Plan& plan) { return times_computed(plan, detail::Op::exp); }

  static bool stores(const detail::Plan& plan, const Field& field) {
    return plan.fields[plan.number_of(field)].storage != detail::Storage::none;
  }

  static Expr cross(const Expr& value) {
    return shift(value, {1, 0}) + shift(value, {-1, 0}) + shift(value, {0, 1}) + shift(value, {0, -1});
  }

  /// With tiles, against one kernel for each statement. Returns whether the planner has stored a value.
  [[nodiscard]] bool is_stored_with_same_bits(const Program& step) const {
    const auto after = [&](const PlanOptions& options) {
      Simulation sim(step, Grid({19, 13}), {.plan = options});
      assign(sim, u);
      sim.run();
      return sim;
    };
    Simulation expected = after({.optimize = false}), actual = after(small_tiles);
    const auto values = expected.array(v).read<double>();
    BOOST_CHECK(interior_holds(actual, v, [&](const Index& e) { return values(e[0], e[1]); }));
    return plan_text(actual).find("it is computed once") != std::string::npos;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(recurring_values, RecurringFields)

BOOST_AUTO_TEST_CASE(a_costly_formula_is_computed_once_however_its_shifts_are_written) {
  BOOST_TEST(exponentials(planned({v() = exp(u(1, 0)) - exp(u(-1, 0)) + shift(exp(u(1, 0)), {-1, 0})})) == 1);
  BOOST_TEST(exponentials(planned({v() = cross(exp(u()))})) == 1);
  BOOST_TEST(exponentials(planned({v() = exp(u(1, 0)) - exp(u()), w() = exp(u(0, 1)) + v(-1, 0)})) == 1);
}

BOOST_AUTO_TEST_CASE(a_flux_is_stored_and_so_is_what_recurs_within_it) {
  const auto flux = [&](int k) { return tanh(exp(u(0, k + 1)) - exp(u(0, k))); };
  const detail::Plan plan = planned({v() = flux(0) - flux(-1)});
  BOOST_TEST(times_computed(plan, detail::Op::tanh) == 1);
  BOOST_TEST(exponentials(plan) == 1);
}

BOOST_AUTO_TEST_CASE(values_that_are_used_alike_share_a_stage_and_the_fewest_are_stored) {
  const Expr root = exp(u()), other = sin(u());
  const auto jump = [](const Expr& value) { return shift(value, {1, 0}) - value; };
  const detail::Plan plan = planned({v() = jump(root + 1) * jump(root + 2) * jump(root + 3) * jump(other)});
  BOOST_TEST(stages_in(plan.step).size() == 2U);
  BOOST_TEST(plan.fields.size() == 4U);
}

BOOST_AUTO_TEST_CASE(nothing_is_stored_where_no_window_would_pay) {
  const Program step{v() = cross(exp(u()))};
  BOOST_TEST(exponentials(planned(step, {.tile = false})) == 4);
  BOOST_TEST(exponentials(planned(step, {}, {256, 256})) == 4);
  BOOST_TEST(exponentials(planned(step, {}, {4096, 4096}, Target::Hip)) == 4);
  BOOST_TEST(exponentials(planned({v() = cross(exp(u()).tagged(tags::inlined))})) == 4);
  BOOST_TEST(planned({v() = exp(cross(pow(u(), 2) / 4 + 1))}).fields.size() == 2U);
  const Field a("a", 1), b("b", 1);
  BOOST_TEST(exponentials(planned({b() = exp(a(1)) - exp(a())}, {}, {1 << 24})) == 2);
}

BOOST_AUTO_TEST_CASE(cheap_diffusion_stays_one_kernel) {
  for (const DType type : {f64, f32})
    BOOST_TEST(stages_in(planned({stage(bench::hdiff(type).assignments)}, {}, {512, 512, 80}).step).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_formula_is_another_once_its_inputs_have_changed) {
  const Statement first = v() = exp(gain * u(1, 0)), second = w() = exp(gain * u());
  BOOST_TEST(exponentials(planned({first, second})) == 1);
  BOOST_TEST(exponentials(planned({first, u() += 1, second})) == 2);
  BOOST_TEST(exponentials(planned({first, set_scalar(gain, gain + 1), second})) == 2);
  BOOST_TEST(exponentials(planned({first, swap_buffers(u, v), second})) == 2);
  BOOST_TEST(exponentials(planned({first, Program({second}, {.flush_denormals = true})})) == 2);
}

BOOST_AUTO_TEST_CASE(no_corner_is_read_that_the_stage_did_not_read) {
  const detail::Plan plan = planned({v() = cross(exp(u()))});
  const std::array<Box, 2> arms{Box{{-1, 0}, {4097, 4096}}, Box{{0, -1}, {4096, 4097}}};
  for (const detail::KernelTask& stage : stages_in(plan.step)) {
    for (const detail::FieldAccess& access : stage.accesses) {
      if (access.field == plan.number_of(u))
        BOOST_TEST((arms[0].contains(access.cells) || arms[1].contains(access.cells)));
    }
  }
  BOOST_TEST(stages_in(planned({v() = cross(exp(u())) + cross(u(1, 0)) + cross(u(-1, 0))}).step).size() == 2U);
}

BOOST_AUTO_TEST_CASE(products_in_sums_known_exponents_and_literals_keep_their_bits) {
  const auto with_walls = [&](const Expr& value) { return Program{fill_ghosts(u, Neumann{}), v() = value}; };
  const Expr product = exp(u()) * sin(u()), above = shift(product, {0, 1});
  BOOST_TEST(is_stored_with_same_bits(with_walls(product + u() + (above - u()))));
  BOOST_TEST(is_stored_with_same_bits(with_walls((product - u() * u()) * (above - u() * u()))));
  const Expr three = where(false, exp(sin(u())), cast(f64, 3));
  std::ignore = is_stored_with_same_bits(with_walls(pow(u(), three) + pow(u(), shift(three, {1, 0}))));
  const Expr tenth = where(exp(sin(u())) > 1, 0.1, 0.7);
  const Expr narrow = cast(f32, u());
  BOOST_TEST(is_stored_with_same_bits(with_walls(cast(f64, narrow * tenth) + shift(tenth, {1, 0}) * u())));
}

BOOST_AUTO_TEST_CASE(its_ghosts_hide_no_stray_index_of_another_temporary) {
  const Field t = Field::temporary("t", 2, {.tags = {tags::stored}});
  const Program step{fill_ghosts(u, Neumann{}), v() = exp(u(1, 0)) - exp(u(-1, 0)), t() = v(),
                     w() = t.at(cast(i64, u()), coord(1))};
  Simulation sim(step, Grid({16, 16}), {.plan = small_tiles});
  sim.fill(u, 16);
  BOOST_CHECK_THROW(sim.run(), Error);
}

BOOST_AUTO_TEST_CASE(the_plan_names_the_fields_and_the_stages) {
  const Simulation sim({stage({v() = exp(u(1, 0) / w(1, 0)) - exp(u() / w())}, {.name = "flux"})}, Grid({16, 16}),
                       {.plan = small_tiles});
  BOOST_CHECK(
      plan_says(sim, "a formula of 'u' and 'w' with 'exp': it is computed once, and not at 2 offsets in stage 'flux'"));
}

BOOST_AUTO_TEST_CASE(a_temporary_is_stored_sooner_in_a_window_than_in_memory) {
  const Field t = Field::temporary("t", 2);
  const Statement quotient = t() = u() / w(), reader = v() = sqrt(t(1, 0) - t(-1, 0));
  const Symbol total("total");
  BOOST_TEST(stores(planned({quotient, reader}), t));
  BOOST_TEST(!stores(planned({quotient, reader}, {.tile = false}), t));
  BOOST_TEST(!stores(planned({quotient, set_sum(total, u()), v() = sqrt(t(1, 0) - t(-1, 0)) + total}), t));
  BOOST_TEST(!stores(planned({t() = u(1, 0) - u(), v() = t() - t(-1, 0)}), t));
}

BOOST_AUTO_TEST_CASE(tags_overrule_the_weighing_in_windows) {
  const Field cheap = Field::temporary("cheap", 2, {.tags = {tags::stored}});
  const Field dear = Field::temporary("dear", 2, {.tags = {tags::inlined}});
  BOOST_TEST(stores(planned({cheap() = 2 * u(), v() = cross(cheap())}), cheap));
  BOOST_TEST(exponentials(planned({dear() = exp(u()), v() = cross(dear())})) == 4);
}

BOOST_AUTO_TEST_CASE(the_best_closure_is_that_of_trying_all) {
  constexpr int count = 8;
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<detail::ClosureItem> items(count);
    for (detail::ClosureItem& item : items) {
      item.weight = static_cast<int>(random() % 21) - 10;
      while (random() % 2 == 0) item.needs.push_back(static_cast<int>(random() % count));
    }
    const auto weight_of = [&](unsigned set) {
      std::int64_t weight = 0;
      for (int k = 0; k < count; ++k) {
        const bool is_closed = std::ranges::all_of(items[k].needs, [&](int need) { return (set >> need & 1) != 0; });
        if ((set >> k & 1) != 0) weight += is_closed ? items[k].weight : -1000;
      }
      return weight;
    };
    std::int64_t best = 0;
    for (unsigned set = 0; set < 1U << count; ++set) best = std::max(best, weight_of(set));
    unsigned found = 0;
    for (int k = 0; const bool is_chosen : best_closure(items)) found |= static_cast<unsigned>(is_chosen) << k++;
    BOOST_TEST(weight_of(found) == best);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
