#include "tests/support/stand_in.hpp"

namespace weft::test {
namespace {

/// A stencil whose weight comes from a table, by the material of the cell.
struct Materials {
  [[nodiscard]] Program step(bool checked = true) const {
    return {{fill_ghosts(u, Periodic{}), next() = weights[material()] * u(-1, 1), swap_buffers(u, next)},
            {.checked = checked}};
  }

  /// The plan is that of the unchecked Program, and a run names the cell once it has a stray material.
  void check_with(const Index& shape, const SimulationOptions& options, const std::string& decision) const {
    Simulation sim = simulate(step(), shape, options);
    BOOST_CHECK(plan_says(sim, decision));
    BOOST_TEST(plan_text(sim) == plan_text(simulate(step(false), shape, options)));
    assign(sim, u);
    sim.run(7);
    WEFT_CHECK(interior_holds(sim, u, [&](const Index& e) {
      return 128 * scattered_at(wrap(e[0] - 7, shape[0]), wrap(e[1] + 7, shape[1]));
    }));
    sim.array(material).read_write<std::int32_t>()(0, 12) = 2;
    WEFT_CHECK_REFUSED("'weights' is out of range in cell (0, 12)", sim.run(7));
  }

  Field u{"u", 2}, next{"next", 2}, material{"material", 2, {.dtype = i32}};
  Table weights{"weights", {2.0, 0.5}};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(device_strays)

BOOST_AUTO_TEST_CASE(a_scatter_out_of_range_is_an_error_unless_the_program_asks_for_clamping) {
  const Field bins("bins", 1, {.shape = {4}}), bin("bin", 1, {.dtype = i32});
  const Assignment count = add_into(bins.at(bin()), 1.0);
  Simulation sim = simulate({count}, {8}), lenient = simulate(Program({count}, {.checked = false}), {8});
  sim.fill(bin, coord(0));
  WEFT_CHECK_REFUSED("'bins' is out of range in cell (4)", sim.run());
  lenient.fill(bin, coord(0));
  lenient.run();
  BOOST_TEST(lenient.sum(bins()) == 4);
}

BOOST_AUTO_TEST_CASE(a_source_names_its_point) {
  const Field u("u", 2), kind("kind", 2, {.dtype = i32});
  Simulation sim = simulate({point_source(u(), {{1, 1}, {6, 7}}, Table("gains", {1.0, 2.0})[kind()])}, {8, 8});
  sim.fill(kind, coord(1));
  WEFT_CHECK_REFUSED("'gains' is out of range in cell (6, 7)", sim.run());
}

BOOST_AUTO_TEST_CASE(no_call_sees_what_a_stray_index_gave) {
  const Field u("u", 1), index("index", 1, {.dtype = i32}), table("table", 1, {.shape = {4}});
  int calls = 0;
  Simulation sim =
      simulate({u() = table.at(index()), call("count", [&](Simulation&) { ++calls; }, {.reads = {u}})}, {8});
  sim.fill(index, coord(0) - 1);
  WEFT_CHECK_REFUSED("cell (0)", sim.sum(table.at(index())));
  WEFT_CHECK_REFUSED("cell (0)", sim.run(3));
  BOOST_TEST(calls == 0);
}

BOOST_AUTO_TEST_CASE(a_wavelet_may_end_before_the_run_does) {
  const Field u("u", 1), wavelet("wavelet", 1, {.shape = {3}});
  const Table pulse("pulse", {1.0, 2.0, 4.0});
  const Symbol height("height"), length("length", i64);
  Simulation sim = simulate({set_scalar(height, where(time_step() < length, pulse[time_step()], 0)),
                             u() += height + where(time_step() < 3, wavelet.at(time_step()), 0)},
                            {4});
  assign(sim, wavelet, constant(100));
  sim.set(length, 3);
  sim.run(50);
  WEFT_CHECK(interior_holds(sim, u, constant(307)));
  sim.set(length, 99);
  WEFT_CHECK_REFUSED("'pulse' is out of range", sim.run());
  WEFT_CHECK_REFUSED("'pulse'", simulate({set_scalar(height, pulse[time_step()])}, {4}).run(4));
}

BOOST_AUTO_TEST_CASE(a_borrowed_list_that_changes_between_runs_is_checked_again) {
  const Field list = Field::index_list("list", 1, i32), u("u", 1);
  std::vector<std::int32_t> rows{0, 1};
  const Array cells = Array::borrow(View(rows.data(), {2}, {.order = Order::C, .components = {1}}));
  Simulation sim = simulate({stage(u() += 1, {.index_field = list})}, {4}, {.arrays = {{list, cells}}});
  sim.run(20);
  rows[1] = 3;
  sim.run(20);
  WEFT_CHECK(holds(sim.array(u), {40, 20, 0, 20}));
  rows[1] = 6;
  WEFT_CHECK_REFUSED("'list'", sim.run());
}

BOOST_FIXTURE_TEST_CASE(checks_keep_several_steps_in_a_tile, Materials) {
  check_with({21, 13}, {.plan = {.tile_steps = 3, .tile_shape = {16, 5}}}, "3 steps");
}

BOOST_FIXTURE_TEST_CASE(checks_stream, Materials, *boost::unit_test::precondition(uses_gpu)) {
  check_with({60, 70}, {.device_memory_limit = 40'000}, "streams its arrays once in");
}

BOOST_FIXTURE_TEST_CASE(checks_replay_in_a_graph, Materials, *boost::unit_test::precondition(uses_gpu)) {
  check_with({21, 13}, {}, "as a graph");
  const Field rising("rising", 1, {.dtype = i32}), v("v", 1), table("table", 1, {.shape = {300}});
  Simulation sim = simulate({rising() += 1, v() = table.at(rising() + coord(0))}, {4});
  sim.run(1);
  const StandInCounts counts;
  sim.run(200);
  if (is_on_stand_in()) WEFT_CHECK(counts.replays() > 2 && counts.waits() == 1);
  WEFT_CHECK_REFUSED("'table' is out of range in cell (3)", sim.run(96));
}

BOOST_AUTO_TEST_CASE(checks_run_in_joined_columns, *boost::unit_test::precondition(uses_gpu)) {
  const Field u("u", 2), index("index", 2, {.dtype = i32}), table("table", 1, {.shape = {2}});
  const Field t = Field::temporary("t", 2);
  const StageOptions first{.iteration_slice = {{}, Slice::at(0)}},
      rest{.iteration_slice = {{}, {.start = 1}}, .sweep = Sweep{1}};
  Simulation sim = simulate(
      {stage(t() = u(), first), stage(t() = t(0, -1) + table.at(index()), rest), stage(u() = t(), {.sweep = Sweep{1}})},
      {35, 9});
  BOOST_CHECK(plan_says(sim, "column by column"));
  sim.run();
  sim.array(index).read_write<std::int32_t>()(33, 7) = -1;
  WEFT_CHECK_REFUSED("'table' is out of range in cell (33, 7)", sim.run());
}

BOOST_AUTO_TEST_CASE(a_gpu_call_returns_at_once_and_the_next_wait_reports, *boost::unit_test::precondition(uses_gpu)) {
  const Field u("u", 1), index("index", 1, {.dtype = i32});
  const Symbol total("total");
  const Kernel gather = build({u() = Table("weights", {1.0, 2.0})[index()]}), sum = build({set_sum(total, u())});
  const Array good = listed(i32, {0, 1}), bad = listed(i32, {0, 2}), result({2}), other = filled({3});
  static_cast<void>(bad.read<std::int32_t>(default_device()));
  gather({{u, result}, {index, good}});
  const StandInCounts counts;
  gather({{u, result}, {index, bad}});
  gather({{u, result}, {index, good}});
  BOOST_TEST(counts.waits() == 0);
  WEFT_CHECK_REFUSED("'weights' is out of range in cell (1)", sum({{u, other}}));
  WEFT_CHECK(holds(result, {1, 2}));

  // Weft does not see this wait.
  const detail::Gpu& gpu = detail::Gpu::of(default_device());
  const Guard<const std::int32_t> on_card = bad.read<std::int32_t>(default_device());
  const auto on_own_stream = [&] { gather({{u, result}, {index, on_card.view()}}, {.stream = gpu.stream()}); };
  on_own_stream();
  gpu.synchronize(gpu.stream());
  WEFT_CHECK_REFUSED("cell (1)", on_own_stream());

  // The words of calls that have gone are used again, but what they held is kept.
  const Array many = filled({1100}, {.dtype = i32}, [](const Index& e) { return e[0] == 5 ? 2 : 0; }), results({1100});
  for (std::int64_t cell = 0; cell < 1100; ++cell)
    gather({{u, results}, {index, many}}, {.box = Box{{cell}, {cell + 1}}});
  WEFT_CHECK_REFUSED("cell (5)", results.flush());
  results.flush();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
