// Several stages as one GPU kernel, and what a GPU measures. The interpreter gives the expected values.
#include <cmath>
#include <functional>
#include <limits>

#include "tests/jit/gpu/scoped_variable.hpp"
#include "tests/sim/io/scratch_folder.hpp"
#include "tests/support/forced_tiles.hpp"
#include "tests/support/stand_in.hpp"

namespace weft::test {
namespace {

/// Two staggered fields, each with an absorbing slab that has an array of its own, and a source.
struct Staggered {
  Field h{"h", 3}, e{"e", 3};
  Field low, high;
  Index shape;

  explicit Staggered(const Index& cells)
      : low("low", 3, {.shape = {3, cells[1], cells[2]}}),
        high("high", 3, {.shape = {cells[0], 2, cells[2]}}),
        shape(cells) {}

  [[nodiscard]] Program first_half() const {
    const Expr memory = 0.5 * low() + e(1, 0, 0);
    return {h() += 0.25 * (e(1, 0, 0) - e(0, 1, 0) + e(0, 0, 1) - e()),
            stage(simultaneous({low() = memory, h() = h() - 0.125 * memory}),
                  {.box = Box{{0, 0, 0}, {3, shape[1], shape[2]}}})};
  }

  [[nodiscard]] Program step() const {
    const auto psi = [&] { return high.at(coord(0), coord(1) - (shape[1] - 2), coord(2)); };
    const Expr memory = 0.5 * psi() + h(0, -1, 0);
    return {
        first_half(), e() += 0.25 * (h() - h(-1, 0, 0) + h(0, -1, 0) - h(0, 0, -1)),
        stage(simultaneous({psi() = memory, e() = e() + 0.125 * memory}), {.box = Box{{0, shape[1] - 2, 0}, shape}}),
        point_source(e(), {{4, 5, 6}}, cast(f64, time_step()))};
  }
};

void start_scattered(Simulation& sim) {
  for (const Field& field : sim.fields()) {
    sim.fill(field, 0.5, Region::All);
    assign(sim, field);
  }
  for (const Symbol& symbol : sim.symbols()) sim.set(symbol, 0.125);
}

/// Runs both, with `between` after the first steps.
void check_like_interpreter(
    Simulation& sim, const Program& program, const Index& shape, const std::function<void()>& between = [] {}) {
  Simulation expected(program, Grid(shape), {.plan = {.optimize = false}, .jit = interpreter_jit()});
  start_scattered(expected);
  expected.run(5);
  start_scattered(sim);
  sim.run(3);
  between();
  sim.run(2);
  for (const Field& field : sim.fields()) BOOST_CHECK(interior_holds(sim, field, values_of(expected.array(field))));
  for (const Symbol& symbol : sim.symbols()) BOOST_TEST(sim.get<double>(symbol) == expected.get<double>(symbol));
}

Expr rate_of(const Field& field) { return field(-1, 0) + field(1, 0) + field(0, -1) + field(0, 1) - 4 * field(); }

/// With `between` after its first stage.
Program two_stages(const Field& u, const Expr& dt, const Program& between = {}) {
  const Field half("half", 2);
  return {fill_ghosts(u, Reflect{}), half() = u() + dt * rate_of(u), between, fill_ghosts(half, Reflect{}),
          u() += dt * rate_of(half)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(device_pipelines, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(staggered_fields_and_their_slabs_become_one_kernel) {
  const Staggered model({41, 26, 13});
  Simulation sim = simulate(model.step(), model.shape, {.plan = {.tile_shape = {10, 8, 7}}});
  BOOST_CHECK(plan_says(sim, "in registers and shared memory"));
  BOOST_CHECK(plan_says(sim, "of its arrays twice"));
  check_like_interpreter(sim, model.step(), model.shape);
}

BOOST_AUTO_TEST_CASE(an_array_whose_address_is_known_stays_where_it_is) {
  const Staggered model({21, 12, 9});
  Simulation sim = simulate(model.step(), model.shape, {.plan = {.tile_shape = {10, 8, 7}}});
  const auto address = [&] {
    const auto guard = sim.array(model.e).read_write<double>(default_device());
    return static_cast<const void*>(guard.data());
  };
  const void* before = nullptr;
  check_like_interpreter(sim, model.step(), model.shape, [&] { before = address(); });
  sim.run();
  BOOST_TEST(address() == before);
  BOOST_CHECK(plan_says(sim, "runs as single kernels after all: 'e' cannot trade places"));
  BOOST_CHECK(!plan_says(sim, "as one kernel") && !plan_says(sim, "is one kernel"));
}

BOOST_AUTO_TEST_CASE(a_stage_and_its_slab_work_in_place) {
  const Staggered model({41, 26, 13});
  const SimulationOptions options{.device_memory_limit = 1 << 30, .plan = {.tile_shape = {16, 5, 4}}};
  Simulation sim = simulate(model.first_half(), model.shape, options);
  BOOST_CHECK(plan_says(sim, "hand on their values in registers\n"));
  check_like_interpreter(sim, model.first_half(), model.shape);
  BOOST_CHECK(plan_says(simulate(model.step(), model.shape, options), "twice; leave out 'device_memory_limit'"));
}

BOOST_AUTO_TEST_CASE(stages_with_boundaries_between_them_replay_in_the_graph_of_their_step) {
  const Field u("u", 2), half("half", 2);
  const Symbol largest("largest"), dt("dt");
  const auto ghosts = [](const Field& field, const Boundary& across) {
    return Program{fill_ghosts(field, Reflect{.negate = true}, both_faces(0)),
                   fill_ghosts(field, across, both_faces(1))};
  };
  const auto rate = [](const Field& field) { return field(-1, 0) + field(2, 0) - field(0, 1) - field(1, -1); };
  const auto step = [&](const Boundary& across) {
    return Program{set_max(largest, abs(u())),  set_scalar(dt, 0.25 / largest), ghosts(u, across),
                   half() = u() + dt * rate(u), ghosts(half, across),           u() += dt * rate(half)};
  };
  const Index shape{50, 19};
  Simulation sim = simulate(step(Periodic{}), shape, {.plan = {.tile_shape = {16, 8}}});
  BOOST_CHECK(plan_says(sim, "    as one kernel, in overlapping tiles of (16, 8)"));
  check_like_interpreter(sim, step(Periodic{}), shape);
  const StandInCounts counts;
  sim.run(60);
  if (is_on_stand_in()) WEFT_CHECK(counts.replays() > 2 && counts.waits() == 1);

  SimulationOptions options{.device = default_device(), .plan = {.tile_shape = {16, 8}}};
  Simulation twisted = simulate_with_forced_tiles(step(AntiPeriodic{}), Grid(shape), options);
  check_like_interpreter(twisted, step(AntiPeriodic{}), shape);
}

BOOST_AUTO_TEST_CASE(a_reduction_stays_apart_from_the_last_stage_of_a_pipeline) {
  const Field u("u", 2);
  const Symbol peak("peak"), dt("dt");
  const Program step{two_stages(u, dt), set_max(peak, u()), set_scalar(dt, 0.1 / peak)};
  const Simulation large = simulate(step, {4096, 4096});
  BOOST_CHECK(plan_says(large, "to the stage for 'u' is one kernel"));
  Simulation sim = simulate(step, {23, 13}, {.plan = {.tile_shape = {16, 8}}});
  check_like_interpreter(sim, step, {23, 13});
  // Where no pipeline would take the stage, the reduction is free.
  const Program single{u() *= dt, set_max(peak, u()), set_scalar(dt, 0.1 / peak)};
  BOOST_CHECK(plan_says(simulate(single, {4096, 4096}), "the stage for 'u' with the stage for 'peak' is fused"));
}

BOOST_AUTO_TEST_CASE(fused_steps_leave_a_reduction_that_none_reads_to_the_last) {
  const Field u("u", 2);
  const Program step{two_stages(u, 0.1), set_sum(Symbol("total"), u())};
  BOOST_CHECK(plan_says(simulate(step, {4096, 4096}), "is fused in time"));
  Simulation sim = simulate(step, {23, 13}, {.plan = {.tile_steps = 2}});
  check_like_interpreter(sim, step, {23, 13});
}

BOOST_AUTO_TEST_CASE(each_stage_finds_the_scalars_of_its_own_time) {
  const Field u("u", 2);
  const Symbol t("t"), peak("peak");
  const Program step{two_stages(u, t / 8, {set_scalar(t, t + 0.0625)}), set_scalar(t, t / 2 + time_step() / 64.0)};
  BOOST_CHECK(plan_says(simulate(step, {4096, 4096}), "is fused in time"));
  for (const PlanOptions& plan : {PlanOptions{.tile_steps = 2}, {.tile_steps = 1, .tile_shape = {16, 8}}}) {
    Simulation sim = simulate(step, {23, 13}, {.plan = plan});
    check_like_interpreter(sim, step, {23, 13});
  }
  const Program after_reduction{set_max(peak, u()), set_scalar(t, 0.25 / peak), repeat(3, step)};
  Simulation sim = simulate(after_reduction, {23, 13}, {.plan = {.tile_steps = 2}});
  BOOST_CHECK(plan_says(sim, "the host computes 't' ahead"));
  check_like_interpreter(sim, after_reduction, {23, 13});
}

BOOST_AUTO_TEST_CASE(a_coefficient_needs_no_period) {
  const Field u("u", 2), next("next", 2), faces("faces", 2, {.shape = {24, 14}}), cells("cells", 2);
  const Program step{fill_ghosts(u, Periodic{}),
                     next() = u() + 0.1 * (faces(1, 0) * u(1, 0) - faces() * u(-1, 0) + cells(0, 1) * u(0, 1)),
                     swap_buffers(u, next)};
  Simulation sim = simulate(step, {23, 13}, {.plan = {.tile_steps = 2}});
  BOOST_CHECK(plan_says(sim, "is fused in time"));
  check_like_interpreter(sim, step, {23, 13});
}

BOOST_AUTO_TEST_CASE(a_refusal_names_the_boundary_and_no_remedy_of_the_cpu) {
  const Field u("u", 2), next("next", 2);
  const auto plan_with = [&](const Program& boundaries) {
    return simulate({boundaries, next() = rate_of(u), swap_buffers(u, next)}, {2048, 2048});
  };
  const Simulation twisted = plan_with({fill_ghosts(u, AntiPeriodic{})});
  BOOST_CHECK(plan_says(twisted, "axis 0 is anti-periodic for 'u'"));
  BOOST_CHECK(!plan_says(twisted, "leave that axis whole"));
}

BOOST_AUTO_TEST_CASE(a_large_grid_gets_a_pipeline_only_where_it_saves_bytes) {
  const Field u("u", 2), v("v", 2), w("w", 2);
  const auto smooth = [](const Field& field) { return field(-1, 0) + field(1, 0) + field(0, -1) + field(0, 1); };
  const Symbol total("total");
  const Program two{fill_ghosts(u, Neumann{0}), v() = smooth(u),         fill_ghosts(v, Neumann{0}),
                    w() = smooth(v) + u(),      set_sum(total, w(1, 0)), set_scalar(Symbol("mean"), total / 2)};
  BOOST_CHECK(plan_says(simulate(two, {4096, 4096}), "is one kernel"));
  BOOST_CHECK(!plan_says(simulate(two, {256, 256}), "is one kernel"));
  BOOST_CHECK(!plan_says(simulate(two, {4096, 4096}, {.plan = {.tile = false}}), "is one kernel"));
  const Program wide{v() = u(0, -8) + u(0, 8), w() = v(0, -8) + v(0, 8) + v(9, 0), set_sum(Symbol("total"), w(1, 0))};
  BOOST_CHECK(plan_says(simulate(wide, {4096, 4096}), "too far from the cell"));
}

BOOST_AUTO_TEST_CASE(a_dividend_of_zero_keeps_its_sign_and_its_nan) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> values{
      0.0, -0.0, 3.0, -Limits::denorm_min(), Limits::min(), -Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
  const auto count = std::ssize(values);
  const Field a("a", 2), b("b", 2), quotient("quotient", 2);
  Simulation sim = simulate({quotient() = a() / b()}, {count, count});
  assign(sim, a, [&](const Index& e) { return values[e[0]]; });
  assign(sim, b, [&](const Index& e) { return values[e[1]]; });
  sim.run();
  const auto got = sim.array(quotient).read<double>();
  for_each_element(Box{{0, 0}, {count, count}}, [&](const Index& e) {
    const double wanted = values[e[0]] / values[e[1]];
    BOOST_TEST(
        (std::isnan(wanted) ? std::isnan(got(e)) : got(e) == wanted && std::signbit(got(e)) == std::signbit(wanted)));
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_measuring, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(trials_of_a_pipeline_leave_no_trace_and_are_remembered) {
  constexpr std::int64_t side = 1024;
  const ScratchFolder cache;
  const ScopedVariable folder("WEFT_CACHE_DIR", cache.path("cache"));
  const ScopedVariable size("WEFT_CACHE_MB", "64");
  const Field u("u", 2), memory("memory", 2, {.shape = {side, 600}});
  const Program step{u() += 1,
                     stage(simultaneous({memory() = memory() + u(), u() = 2 * u()}), {.box = Box{{0, 0}, {side, 600}}}),
                     point_source(u(), {{0, 700}}, 0)};
  for (const bool is_first : {true, false}) {
    Simulation sim = simulate(step, {side, side});
    sim.fill(u, coord(0));
    sim.fill(memory, 0);
    sim.run(2);
    BOOST_TEST(static_cast<bool>(plan_says(sim, "measured, for one repetition")) == is_first);
    const double columns = side * (side - 1) / 2.0;
    BOOST_TEST(sim.sum(u()) == 600 * (4 * columns + 6 * side) + (side - 600) * (columns + 2 * side));
    BOOST_TEST(sim.sum(memory()) == 600 * (3 * columns + 4 * side));
  }
}

BOOST_AUTO_TEST_CASE(trials_of_fused_steps_leave_the_scalars_alone) {
  constexpr std::int64_t side = 1024;
  const ScopedVariable no_cache("WEFT_CACHE_MB", "0");
  const Field u("u", 2);
  const Symbol t("t");
  Simulation sim = simulate({set_scalar(t, t + 1), u() += t}, {side, side}, {.plan = {.tile_steps = 2}});
  sim.fill(u, 0);
  sim.set(t, 0.0);
  sim.run(3);
  BOOST_CHECK(plan_says(sim, "measured, for one repetition"));
  BOOST_TEST(sim.get<double>(t) == 3);
  BOOST_TEST(sim.sum(u()) == (1 + 2 + 3) * side * side);
}

BOOST_AUTO_TEST_CASE(a_large_kernel_is_tuned_on_copies_unless_measuring_is_off) {
  constexpr std::int64_t side = 768;
  constexpr int count = 16;
  const ScopedVariable no_cache("WEFT_CACHE_MB", "0");
  const Field u("u", 2, {.components = {count}});
  std::vector<Assignment> stores;
  stores.reserve(count);
  for (int c = 0; c < count; ++c) stores.push_back(u()[c] = u()[(c + 1) % count] + c);
  for (const bool measures : {true, false}) {
    Simulation sim =
        simulate({stage(simultaneous(stores))}, {side, side}, {.plan = {.tile = false, .measure = measures}});
    sim.fill(u, coord(1));
    const StandInCounts counts;
    sim.run(2);
    if (is_on_stand_in()) BOOST_TEST((counts.kernels() > 4) == measures);
    const auto got = sim.array(u).read<double>();
    WEFT_CHECK(got(0, 0, 0) == 1 && got(side - 1, 5, 3) == 5 + 3 + 4 && got(7, side - 1, count - 1) == side - 1 + 15);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
