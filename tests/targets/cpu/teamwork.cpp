// How a kernel's cells are shared among threads, for teams of any size.
#include "weft/targets/cpu/teamwork.hpp"

#include <random>

#include "tests/support/kernels.hpp"
#include "weft/jit/cpu/tile_queue.hpp"

namespace weft::test {
namespace {

detail::Tiling tiling_of_star(int reach, const Box& cells, const detail::ThreadShares& shares, int rows = 1) {
  const Field u("u", 3), out("out", 3);
  const KernelFunction function =
      create_kernel(out() = u(0, reach, 0) + u(0, -reach, 0) + u(0, 0, reach) + u(0, 0, -reach));
  const detail::Variant variant{.outer_axes = {2, 1}, .lane_axis = 0, .lanes = 4, .row_axis = 1, .rows = rows};
  return {function.body(),
          detail::profile_of(function.body()),
          variant,
          cells,
          {.block = {}, .cache_bytes = 1 << 20, .shares = shares}};
}

bool holds_each_cell_once(const detail::Tiling& tiling, const Box& cells) {
  std::vector<Box> tiles;
  std::int64_t covered = 0;
  for (std::int64_t number = 0; number < tiling.count(); ++number) {
    const Box tile = tiling[number];
    const auto overlaps = [&](const Box& other) { return !intersection(tile, other).empty(); };
    if (tile.empty() || !cells.contains(tile) || std::ranges::any_of(tiles, overlaps)) return false;
    tiles.push_back(tile);
    covered += tile.cells();
  }
  return covered == cells.cells();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cpu_teamwork)

BOOST_AUTO_TEST_CASE(tiles_hold_each_cell_once_for_any_team) {
  std::mt19937 random(7);
  const auto up_to = [&](int most) { return static_cast<int>(random() % most) + 1; };
  const auto extent = [&] { return up_to(up_to(2) == 1 ? 9 : 500); };
  for (int trial = 0; trial < 200; ++trial) {
    const Box cells{{-2, 0, 5}, {extent() - 2, extent(), extent() + 5}};
    const detail::ThreadShares shares{
        .count = up_to(24), .least_tiles = up_to(4), .most_tiles = up_to(9) - 1, .from_memory = up_to(2) == 1};
    const int reach = up_to(4), rows = up_to(3);
    BOOST_TEST(holds_each_cell_once(tiling_of_star(reach, cells, shares, rows), cells), "trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(many_threads_share_slabs_that_would_be_mostly_halo) {
  const Box cells{{0, 0, 0}, {64, 256, 256}};
  WEFT_CHECK(tiling_of_star(1, cells, {.count = 16, .from_memory = true})[0].shape() == Index{64, 256, 16});
  WEFT_CHECK(tiling_of_star(4, cells, {.count = 16, .from_memory = true})[0].shape() == Index{64, 64, 64});
}

BOOST_AUTO_TEST_CASE(more_blocks_than_can_be_counted_still_compile) {
  const Field huge("huge", 2, {.shape = {std::int64_t{1} << 32, std::int64_t{1} << 32}});
  const CreateKernelConfig config{.cpu_optim = CpuOptimConfig{.lanes = 1, .rows = 1, .block = {1, 1}}};
  BOOST_CHECK_NO_THROW(compile(create_kernel(huge() = 1.0, config)));
}

BOOST_AUTO_TEST_CASE(a_thread_takes_its_own_tiles_and_then_half_of_the_longest_run) {
  detail::TileQueue queue(10, 3);
  std::vector<std::int64_t> taken;
  const auto take = [&](std::int64_t tile) { taken.push_back(tile); };
  queue.drain(1, take);
  queue.drain(0, take);
  WEFT_CHECK(taken == std::vector<std::int64_t>{3, 4, 5, 8, 9, 1, 2, 7, 0, 6});
}

BOOST_AUTO_TEST_CASE(threads_wake_for_some_work_and_help_with_much) {
  const auto team_for = [](double cells) { return detail::plan_teamwork({.cells = cells, .cell_work = 24}, 16, 16); };
  BOOST_TEST(team_for(16 * 16).threads == 1);
  WEFT_CHECK(team_for(1 << 15).threads == 16 && !team_for(1 << 15).threads_help);
  WEFT_CHECK(team_for(1 << 24).threads == 16 && team_for(1 << 24).threads_help);
}

BOOST_AUTO_TEST_CASE(the_light_and_heavy_kernels_of_a_program_have_one_team) {
  for (const double cells : {1 << 10, 1 << 12, 1 << 13, 1 << 14, 1 << 16}) {
    const auto threads_for = [&](double cell_work) {
      return detail::plan_teamwork({.cells = cells, .cell_work = cell_work, .usual_cell_work = 30}, 16, 16).threads;
    };
    BOOST_TEST(threads_for(9) == threads_for(70));
  }
}

BOOST_AUTO_TEST_CASE(threads_that_help_meet_each_cell_once_and_keep_the_bits_of_a_sum) {
  const Field in("in", 3), visits("visits", 3);
  const Symbol total("total"), wrong("wrong", boolean);
  const Array values({130, 127, 131}, {.ghost = 4}), counts({130, 127, 131});
  compile(create_kernel(in() = Random(2, 1).uniform() - 0.5))({{in, values}});
  std::vector<Scalar> sums;
  for (const int threads : {1, 2, 3, 7}) {
    const CreateKernelConfig config{.cpu_optim = CpuOptimConfig{.threads = threads}};
    const Expr one = where(in(0, 0, 4) + in(0, -4, 0) < 2, 1, 0);
    compile(create_kernel(visits() += one, config))({{in, values}, {visits, counts}});
    const Kernel sum = compile(create_kernel({visits() += one, set_sum(total, in(0, 0, -4) / 3)}, config));
    sums.push_back(sum({{in, values}, {visits, counts}}).scalar(total));
  }
  WEFT_CHECK(!compile(create_kernel(set_any(wrong, visits() != 8)))({{visits, counts}}).get<bool>(wrong));
  WEFT_CHECK(std::ranges::count(sums, sums[0]) == 4 && sums[0] != Scalar(0.0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
