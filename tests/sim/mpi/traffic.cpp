// Counts what the plans of large runs send. Planning needs no other process.
#include "weft/plan/ranks/traffic.hpp"

#include <ctime>
#include "tests/sim/mpi/solvers.hpp"
#include "tests/sim/mpi/workloads.hpp"
#include "tools/bench/formulas.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::test {
namespace {

detail::Plan plan_of(const Program& program, const Index& shape, const Index& slabs, int process) {
  return detail::make_plan({.program = program, .grid = Grid(shape).shared_by({{shape, slabs}, process, slabs})});
}

detail::Plan tiled_plan_of(const Program& program, const Index& shape, const Index& slabs, int process) {
  return detail::make_plan({.program = program,
                            .grid = Grid(shape).shared_by({{shape, slabs}, process, slabs}),
                            .machine = {.cpu = {.threads = 1, .cores = 1, .l2_bytes = 1 << 20, .l3_bytes = 4 << 20}},
                            .runs_own_code = true});
}

/// Messages and bytes.
Index sent_in(const detail::Plan& plan, const detail::Block& block) {
  const auto [messages, bytes] = traffic_of(plan, block);
  return {messages, bytes};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(traffic)

BOOST_AUTO_TEST_CASE(d3q19_sends_five_values_for_each_face_cell) {
  const bench::Formula lbm = bench::lbm19();
  const detail::Plan plan =
      plan_of({stage(lbm.assignments), swap_buffers(lbm.inputs[0], lbm.output)}, {20, 30, 90}, {1, 1, 3}, 1);
  BOOST_TEST(sent_in(plan, plan.step) == (Index{2, 2 * 5 * 20 * 30 * 8}));
}

BOOST_AUTO_TEST_CASE(only_what_is_read_and_stale_is_sent) {
  const Field u("u", 2), v("v", 2), w("w", 2), c("c", 2);
  const Program upwind{v() = u(0, -1) * c(0, -2), u() = v(), w() = w() + u(0, -1)};
  const detail::Plan plan = plan_of(upwind, {10, 30}, {1, 3}, 1);
  BOOST_TEST(sent_in(plan, plan.opening) == (Index{1, (1 + 2) * 10 * 8}));
  BOOST_TEST(sent_in(plan, plan.step) == (Index{1, 10 * 8}));
}

BOOST_AUTO_TEST_CASE(the_inner_cells_run_while_messages_are_under_way) {
  const bench::Formula jacobi = bench::jacobi7();
  const Field u = jacobi.inputs[0];
  const detail::Plan plan =
      plan_of({fill_ghosts(u, Periodic{}), stage(jacobi.assignments), swap_buffers(u, jacobi.output)}, {10, 20, 30},
              {1, 1, 3}, 0);
  const auto send =
      std::ranges::find_if(plan.step, [](const detail::Task& task) { return task.as<detail::RankTask>() != nullptr; });
  BOOST_TEST(send[1].as<detail::KernelTask>()->box == (Box{{0, 0, 1}, {10, 20, 9}}));
  BOOST_CHECK(send[2].as<detail::RankTask>()->kind == detail::RankTask::Kind::receive);
  BOOST_TEST(sent_in(plan, plan.step)[0] == 2);
}

BOOST_AUTO_TEST_CASE(planning_takes_as_long_for_a_million_ranks_as_for_a_few) {
  if (rank_in() != 0) return;
  const Field u("u", 3), f("f", 3);
  const Symbol level("level");
  const auto seconds_for = [&](std::int64_t side) {
    const Index shape = Index::filled(3, 12 * side), slabs = Index::filled(3, side);
    const Program step{v_cycle_on(u, f, shape, Periodic{}), adi_step(u), set_scalar(level, u.at(0, 0, 0))};
    const std::clock_t start = std::clock();
    const detail::Plan plan = plan_of(step, shape, slabs, static_cast<int>(2 * (side * side + side + 1)));
    BOOST_TEST(sent_in(plan, plan.step)[0] > 0);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const double few = seconds_for(5);
  BOOST_TEST(seconds_for(101) < 4 * few);
}

BOOST_AUTO_TEST_CASE(so_does_planning_deep_halos) {
  if (rank_in() != 1) return;
  const auto seconds_for = [&](std::int64_t side) {
    const Index shape = Index::filled(3, 18 * side), slabs = Index::filled(3, side);
    const Program cycle = v_cycle_on(Field("u", 3), Field("f", 3), shape, Dirichlet{0});
    const std::clock_t start = std::clock();
    const detail::Plan plan = tiled_plan_of(cycle, shape, slabs, static_cast<int>(3 * (side * side + side + 1)));
    BOOST_TEST(std::ranges::any_of(
        plan.reasons, [](const std::string& line) { return line.find("one deep halo") != std::string::npos; }));
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const double few = seconds_for(7);
  BOOST_TEST(seconds_for(101) < 4 * few);
}

BOOST_AUTO_TEST_CASE(the_ranks_of_a_machine_plan_for_their_share_of_its_cache) {
  const Grid grid = mpi::distribute(Grid({64}), MPI_COMM_WORLD);
  BOOST_TEST(detail::cpu_of_first(grid, {.l3_bytes = 48 << 20}).l3_bytes == (48 << 20) / size_of_group());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
