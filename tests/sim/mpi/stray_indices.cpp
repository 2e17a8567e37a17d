// These run on four ranks, of which one alone meets the index.
#include "tests/sim/mpi/ranks.hpp"

namespace weft::test {

BOOST_AUTO_TEST_SUITE(refusals)

BOOST_AUTO_TEST_CASE(an_index_that_is_out_of_range_on_one_rank) {
  const Field u("u", 2), next("next", 2), kind("kind", 2, {.dtype = i32}), list = Field::index_list("list", 2);
  const Expr weight = Table("weights", {1.0, 2.0})[kind()];
  const auto run = [&](const Program& program, const SimulationOptions& options) {
    Simulation sim(program, mpi::distribute(Grid({24, 24}), MPI_COMM_WORLD), options);
    sim.fill(kind, where(coord(0) == 12 && coord(1) == 23, 2, 0));
    sim.run(7);
  };
  CHECK_REFUSED("'weights' is out of range in cell (12, 23)",
                run({fill_ghosts(u, Periodic{}), next() = weight * u(-1, 1), swap_buffers(u, next)},
                    {.plan = {.tile_steps = 3}}));
  CHECK_REFUSED("in cell (12, 23)", run({point_source(u(), {{1, 1}, {12, 23}}, weight)}, {}));
  const std::vector<std::int64_t> cells{0, 0, 1, 0, 12, 23};
  const Array rows = Array::copy_of(View(cells.data(), {3}, {.order = Order::C, .components = {2}}));
  CHECK_REFUSED("in row 2 of 'list'", run({stage(u() = weight, {.index_field = list})}, {.arrays = {{list, rows}}}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
