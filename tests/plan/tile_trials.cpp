// The search among sizes of tiles, on made-up times, and the runs that it steers.
#include "weft/plan/tile_trials.hpp"

#include <cmath>

#include "tests/support/simulations.hpp"
#include "weft/plan/make_plan.hpp"

namespace weft::test {
namespace {

using detail::TileSize;
using detail::TileTrials;
using StepTime = std::function<double(const TileSize&)>;

const TileSize proposed_size{{0, 8, 4}, 8};

TileTrials new_trials() { return {proposed_size, {.extent = {0, 256, 256}, .least_steps = 2, .most_steps = 8}}; }

/// Least for tiles of (0, 32, 2) and 4 steps.
double valley(const TileSize& size) {
  if (size.shape.empty()) return 0.2;
  const auto doublings = [](double value, double best) { return std::abs(std::log2(value / best)); };
  return 0.1 + 0.02 * (doublings(static_cast<double>(size.shape[1]), 32) +
                       doublings(static_cast<double>(size.shape[2]), 2) + doublings(size.steps, 4));
}

/// Returns the seconds of a run in which each new size first compiles for a second.
double seconds_of_run(TileTrials& trials, std::int64_t steps, const StepTime& time_of) {
  std::vector<TileSize> compiled;
  double total = 0;
  while (steps > 0) {
    const TileSize size = trials.next(steps);
    const bool is_first = std::ranges::count(compiled, size) == 0;
    if (is_first) compiled.push_back(size);
    const int taken = static_cast<int>(std::min<std::int64_t>(size.steps, steps));
    const double seconds = taken * time_of(size) + (is_first ? 1 : 0);
    trials.record(taken, seconds, is_first);
    total += seconds;
    steps -= taken;
  }
  return total;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tile_trials)

BOOST_AUTO_TEST_CASE(a_long_run_finds_the_best_size) {
  TileTrials trials = new_trials();
  seconds_of_run(trials, 100'000, valley);
  WEFT_CHECK(trials.is_settled() && trials.best() == TileSize{{0, 32, 2}, 4});
}

BOOST_AUTO_TEST_CASE(slices_are_tried) {
  TileTrials trials = new_trials();
  seconds_of_run(trials, 100'000, [](const TileSize& size) { return size.slice > 0 ? 0.08 : 0.1; });
  WEFT_CHECK(trials.is_settled() && trials.best() == TileSize{proposed_size.shape, 8, 2});
}

BOOST_AUTO_TEST_CASE(tiles_that_lose_give_way_to_whole_sweeps) {
  TileTrials trials = new_trials();
  seconds_of_run(trials, 100'000, [](const TileSize& size) { return size.shape.empty() ? 0.09 : 0.1; });
  WEFT_CHECK(trials.is_settled() && trials.best().shape.empty());
}

BOOST_AUTO_TEST_CASE(tiles_that_the_model_doubts_get_their_chance_in_a_long_run_alone) {
  for (const std::int64_t steps : {50, 100'000}) {
    TileTrials trials(proposed_size,
                      {.extent = {0, 256, 256}, .least_steps = 2, .most_steps = 8, .starts_untiled = true});
    seconds_of_run(trials, steps, valley);
    WEFT_CHECK(trials.best() == (steps == 50 ? TileSize{} : TileSize{{0, 32, 2}, 4}));
  }
}

BOOST_AUTO_TEST_CASE(trials_cost_a_short_run_nothing_and_any_run_a_few_percent) {
  const auto all_others_lose = [](const TileSize& size) { return size == proposed_size ? 0.1 : 0.16; };
  for (const std::int64_t steps : {8, 64, 400, 1000, 3000, 10'000, 100'000}) {
    TileTrials trials = new_trials();
    const double ratio = seconds_of_run(trials, steps, all_others_lose) / (1 + 0.1 * static_cast<double>(steps));
    BOOST_TEST(ratio < (steps <= 400 ? 1.0001 : 1.03));
    WEFT_CHECK(trials.best() == proposed_size);
  }
}

BOOST_AUTO_TEST_CASE(one_lucky_block_decides_nothing) {
  TileTrials trials = new_trials();
  int untiled_blocks = 0;
  seconds_of_run(trials, 100'000,
                 [&](const TileSize& size) { return size.shape.empty() && ++untiled_blocks == 2 ? 0.05 : 0.1; });
  WEFT_CHECK(trials.best() == proposed_size);
}

BOOST_AUTO_TEST_CASE(a_verdict_is_taken_up_where_it_stopped_and_a_foreign_one_is_ignored) {
  TileTrials first = new_trials();
  seconds_of_run(first, 100'000, valley);
  TileTrials second = new_trials();
  second.resume(first.verdict());
  WEFT_CHECK(second.is_settled() && second.best() == first.best());
  for (const char* text : {"", "nonsense", "1 0.1 99 0 3 0 8 4", "1 0.1 4 0 3 0 -8 4", "1 0.1 4 0 3 5 8 4",
                           "1 0.1 4 0 900 0 8", "1 0.1 4 -1 3 0 8 4"}) {
    TileTrials other = new_trials();
    other.resume(text);
    WEFT_CHECK(other.best() == proposed_size && other.results().empty());
  }
}

BOOST_AUTO_TEST_CASE(every_size_that_a_trial_may_choose_gives_the_same_bits) {
  const Field u("u", 2), flux = Field::temporary("flux", 2, {.tags = {tags::stored}});
  const Program step{fill_ghosts(u, Periodic{}), flux() = u(1, 0) - u(0, -1), u() = u() + (flux(-1, 1) - flux()) / 8};
  const Grid grid({40, 33});
  Simulation plain(step, grid, {.plan = {.optimize = false}});
  assign(plain, u);
  plain.run(9);
  const auto expected = plain.array(u).read<double>();
  for (const std::string size : {"1 0 0", "2 0 2 5 1", "3 0 2 40 33", "4 0 2 1 7", "4 2 2 9 7", "3 2 2 40 33"}) {
    Simulation sim(step, grid, {.plan = {.tile_steps = 4, .tile_shape = {8, 4}}});
    // A grid this small is never measured, so the test plants a verdict in the plan.
    auto& tiled =
        const_cast<detail::TiledTask&>(*sim.plan().step.at(0).as<detail::TiledTask>());  // NOLINT(*-const-cast)
    tiled.trials = std::make_shared<TileTrials>(tiled.schedule.size(), TileTrials::Limits{{40, 33}, 2, 4});
    tiled.trials->resume("0 0.5 4 0 2 8 4\n1 0.25 " + size);
    assign(sim, u);
    sim.run(9);
    BOOST_TEST(interior_holds(sim, u, [&](const Index& e) { return expected(e[0], e[1]); }));
    BOOST_TEST(plan_says(sim, ", which is in use"));
  }
}

BOOST_AUTO_TEST_CASE(only_large_plans_that_no_option_fixes_are_measured) {
  const Field u("u", 2), next("next", 2);
  const Program step{next() = (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1)) / 4, swap_buffers(u, next)};
  const auto is_measured = [&](const PlanOptions& options) {
    const detail::CpuProperties cpu{.threads = 2, .cores = 2, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20};
    const detail::Plan plan = detail::make_plan({.program = step,
                                                 .grid = Grid({4096, 4096}),
                                                 .options = options,
                                                 .machine = {.cpu = cpu},
                                                 .runs_own_code = true});
    return plan.step.at(0).as<detail::TiledTask>()->trials != nullptr;
  };
  WEFT_CHECK(is_measured({}) && !is_measured({.measure = false}) && !is_measured({.tile_steps = 4}));
}

BOOST_AUTO_TEST_CASE(tiles_that_are_only_to_be_tried_cost_no_arrays) {
  std::vector<Field> fields{Field("u", 2)};
  std::vector<Statement> step;
  for (int k = 0; k < 8; ++k) {
    const Field from = fields.back();
    fields.push_back(Field::temporary("t" + std::to_string(k), 2, {.tags = {tags::stored}}));
    const auto costly = [](const Expr& value) { return exp(sin(cos(value))); };
    step.emplace_back(fields.back()() = costly(costly(from(0, 1) + from(0, -1))));
  }
  step.emplace_back(fields.front()() = fields.back()(0, 1));  // in place, so that tiles cannot overlap
  const detail::CpuProperties cpu{.threads = 2, .cores = 2, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20};
  const detail::Plan plan =
      detail::make_plan({.program = step, .grid = Grid({2048, 4096}), .machine = {.cpu = cpu}, .runs_own_code = true});
  const auto* tiled = plan.step.at(0).as<detail::TiledTask>();
  BOOST_REQUIRE(tiled != nullptr && tiled->is_set_aside());
  std::set<int> owners;
  for (const detail::FieldPlan& field : plan.fields) owners.insert(field.owner);
  BOOST_TEST(owners.size() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
