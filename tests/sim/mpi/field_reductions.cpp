#include "tests/sim/mpi/ranks.hpp"

namespace weft::test {
namespace {

/// A rank's share of the sum is no f64.
void check_sums_into_fields(const Index& ranks) {
  const Field u("u", 2, {.dtype = f32}), columns("columns", 1, {.dtype = f32, .axes = {0}});
  const Field rows("rows", 1, {.dtype = bf16, .axes = {1}}), log("log", 1, {.dtype = f32, .shape = {4}});
  const Field corner("corner", 1, {.dtype = f32, .axes = {0}}), even("even", 1, {.dtype = f32, .shape = {16}});
  const Symbol total("total");
  const Program program{stage({set_sum(columns(), u()), set_sum(rows(), u()), set_sum(total, u())}),
                        set_sum(log.at(time_step()), u()), set_sum(even.at(2 * coord(0)), u()),
                        stage(set_sum(corner(), u()), {.box = Box{{0, 0}, {5, 3}}}), u() += 1};
  const auto run = [&](Simulation& sim) {
    sim.fill(u, where(coord(0) % 7 != 0 || coord(1) % 7 != 0, coord(0) + 0.25, where(coord(1) == 0, 0x1p66, -0x1p66)));
    sim.run(3);
  };
  check_on_ranks({program, {8, 8}, run, {}, {.ranks = ranks}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(statements)

BOOST_AUTO_TEST_CASE(a_sum_into_a_field_rounds_once_for_all_ranks) {
  check_sums_into_fields({2, 2});
  check_sums_into_fields({1, 4});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device)

BOOST_AUTO_TEST_CASE(a_sum_into_a_field_rounds_once_for_all_cards) { check_sums_into_fields({1, 2}); }

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
