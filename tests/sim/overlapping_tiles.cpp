#include "tests/support/occurrences.hpp"
#include "tests/support/simulations.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/sim/executors/cpu/tile_traffic.hpp"

namespace weft::test {
namespace {

struct Smoother {
  Field u{"u", 2}, next{"next", 2}, weight{"weight", 2};
  Field a = Field::temporary("a", 2, {.tags = {tags::stored}}), b = Field::temporary("b", 2, {.tags = {tags::stored}});

  static Expr cross(const Field& f) { return (f(1, 0) + f(-1, 0) + f(0, 1) + f(0, -1)) / 4; }

  static Program walls(const Field& f) {
    return {fill_ghosts(f, Neumann{0}, both_faces(0)), fill_ghosts(f, Periodic{}, both_faces(1))};
  }

  /// The boundary of 'weight' comes after the first stage.
  [[nodiscard]] Program stages(const Field& to) const {
    return {walls(u),
            a() = cross(u),
            walls(a),
            fill_ghosts(weight, Neumann{0}, both_faces(0)),
            b() = cross(a) + weight(1, 0),
            walls(b),
            to() = cross(b) + u() * weight()};
  }

  [[nodiscard]] Program step() const { return {stages(next), swap_buffers(u, next)}; }
};

ElementValues plain_step(const ElementValues& u, const Index& shape) {
  const auto cross = [=](const ElementValues& f) {
    return [=](const Index& at) {
      const auto near = [&](int i, int j) {
        return f({std::clamp<std::int64_t>(at[0] + i, 0, shape[0] - 1), wrap(at[1] + j, shape[1])});
      };
      return (near(1, 0) + near(-1, 0) + near(0, 1) + near(0, -1)) / 4;
    };
  };
  const auto b = [=](const Index& at) {
    return cross(cross(u))(at) + scattered({std::min(at[0] + 1, shape[0] - 1), at[1]});
  };
  return [=](const Index& at) { return std::fma(u(at), scattered(at), cross(b)(at)); };
}

const detail::CpuProperties large_machine{.threads = 16, .cores = 16, .l2_bytes = 1 << 20, .l3_bytes = 32 << 20};

detail::Plan large_plan(const Program& program) {
  return detail::make_plan({.program = program,
                            .grid = Grid({2048, 4096}),
                            .options = {.tile_steps = 1, .tile_shape = {512, 4}},
                            .machine = {.cpu = large_machine},
                            .runs_own_code = true});
}

const detail::TiledTask& tiles_of(const detail::Plan& plan) {
  const auto* tiled = plan.step.front().as<detail::TiledTask>();
  BOOST_REQUIRE(tiled != nullptr);
  return *tiled;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(overlapping_tiles)

BOOST_AUTO_TEST_CASE(any_team_and_shape_agree_with_a_plain_loop) {
  const Smoother model;
  const Index shape{45, 400};
  for (const auto& [tile, threads] : {std::pair(Index{0, 2}, 3), {{16, 1}, 7}, {{5, 9}, 2}}) {
    const PlanOptions plan{.tile_steps = 1, .tile_shape = tile, .cpu_optim = CpuOptimConfig{.threads = threads}};
    Simulation sim(model.step(), Grid(shape), {.plan = plan});
    BOOST_TEST(plan_says(sim, "in overlapping tiles of"));
    assign(sim, model.u);
    assign(sim, model.weight);
    sim.run();
    WEFT_CHECK(interior_holds(sim, model.u, plain_step(scattered, shape), 1e-14));
  }
}

BOOST_AUTO_TEST_CASE(tiles_wait_where_a_neighbour_would_change_their_input) {
  const Smoother model;
  const auto order_of = [](const Program& program) { return tiles_of(large_plan(program)).schedule.order; };
  WEFT_CHECK(order_of(model.step()) == detail::TileOrder::overlapped);
  const Program with_walls{model.a() = Smoother::cross(model.u), model.next() = Smoother::cross(model.a),
                           fill_ghosts(model.next, Reflect{}), swap_buffers(model.u, model.next)};
  WEFT_CHECK(order_of(with_walls) == detail::TileOrder::overlapped);
  WEFT_CHECK(order_of(model.stages(model.u)) == detail::TileOrder::skewed);
  const Field last("last", 2);
  WEFT_CHECK(order_of({model.stages(model.next), last() = model.next(-1, 0) + model.next(1, 0)}) ==
             detail::TileOrder::skewed);
}

BOOST_AUTO_TEST_CASE(a_step_takes_no_time_tiles_that_are_slower) {
  const Smoother model;
  const auto dear = [](const Field& f) { return sqrt(Smoother::cross(f)); };
  const Program step{model.a() = dear(model.u), model.b() = dear(model.a), model.next() = dear(model.b),
                     swap_buffers(model.u, model.next)};
  const detail::Plan plan = detail::make_plan(
      {.program = step, .grid = Grid({2048, 4096}), .machine = {.cpu = large_machine}, .runs_own_code = true});
  const std::string text = detail::concat(plan);
  BOOST_TEST(occurrences(text, "the overlapping tiles of single steps should be faster") == 1, text);
  BOOST_TEST(occurrences(text, "in overlapping tiles of") == 1, text);
}

BOOST_AUTO_TEST_CASE(one_kernel_fetches_each_array_and_the_last_streams) {
  const Smoother model;
  const detail::Plan plan = large_plan(model.step());
  const detail::TiledTask& tiled = tiles_of(plan);
  const detail::TileGrid grid(tiled, tiled.schedule.size());
  const std::vector<detail::KernelTraffic> traffic =
      detail::tile_traffic(plan, tiled, grid, detail::WindowLayout(plan, tiled, grid), large_machine);
  std::map<int, int> fetchers;
  std::vector<detail::CpuUse> uses;
  for (std::size_t link = 0; link < tiled.body.size(); ++link) {
    const auto* task = tiled.body[link].as<detail::KernelTask>();
    if (task == nullptr || !task->is_bulk()) continue;
    uses.push_back(traffic[link].first_use);
    for (const detail::FieldUse& use : task->function.body().fields) {
      const int field = plan.number_of(use.field);
      const auto fetch = traffic[link].fetches.find(field);
      if (fetch == traffic[link].fetches.end() || fetch->second != Index{0, 0}) ++fetchers[field];
    }
  }
  using enum detail::CpuUse;
  WEFT_CHECK(uses == std::vector{first_tiles, first_tiles, last_tiles});
  for (const Field& field : {model.u, model.weight, model.next}) BOOST_TEST(fetchers[plan.number_of(field)] == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
