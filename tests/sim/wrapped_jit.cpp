#include <atomic>
#include <stdexcept>

#include "tests/support/stand_in.hpp"

namespace weft::test {
namespace {

enum class Wrapping : std::uint8_t { jit, executable, launch, launch_without_hints, executable_without_hints };

struct Seen {
  std::atomic<int> loads = 0;
  std::atomic<std::int64_t> cells = 0;
  std::atomic<bool> throws = false;
  bool doubles_results = false;
};

struct WrappedLaunch final : Launch {
  void set_scalar(int index, Scalar value) override { inner->set_scalar(index, value); }
  void run(std::span<Scalar> results, void* stream) const override {
    if (seen->throws) throw std::domain_error("from the wrapper");
    seen->cells += cells;
    inner->run(results, stream);
    if (seen->doubles_results && !results.empty()) results[0] = 2 * results[0].as<double>();
  }
  std::unique_ptr<Launch> inner;
  std::int64_t cells = 0;
  Seen* seen = nullptr;
};

struct WrappedExecutable final : Executable {
  [[nodiscard]] std::unique_ptr<Launch> prepare(const Invocation& invocation) const override {
    const bool drops = wrapping == Wrapping::launch_without_hints || wrapping == Wrapping::executable_without_hints;
    std::unique_ptr<Launch> launch = inner->prepare(
        drops ? Invocation{invocation.buffers, invocation.scalars, invocation.cells, invocation.device} : invocation);
    if (wrapping == Wrapping::executable || wrapping == Wrapping::executable_without_hints) return launch;
    auto wrapped = std::make_unique<WrappedLaunch>();
    wrapped->inner = std::move(launch);
    wrapped->cells = invocation.cells.cells();
    wrapped->seen = seen;
    return wrapped;
  }
  [[nodiscard]] std::string code(Code form) const override { return inner->code(form); }
  std::shared_ptr<const Executable> inner;
  Wrapping wrapping = Wrapping::launch;
  Seen* seen = nullptr;
};

struct WrappingJit final : Jit {
  explicit WrappingJit(Wrapping how, std::shared_ptr<const Jit> jit = default_jit(default_device().target()))
      : wrapping(how), inner(std::move(jit)) {}

  [[nodiscard]] std::shared_ptr<const Executable> load(const KernelFunction& function) const override {
    ++seen.loads;
    if (wrapping == Wrapping::jit) return inner->load(function);
    auto wrapped = std::make_shared<WrappedExecutable>();
    wrapped->inner = inner->load(function);
    wrapped->wrapping = wrapping;
    wrapped->seen = &seen;
    return wrapped;
  }
  Wrapping wrapping;
  std::shared_ptr<const Jit> inner;
  mutable Seen seen;
};

/// Shifts a field around a torus, and adds the step's number.
struct Carousel {
  static constexpr std::int64_t nx = 21, ny = 13, steps = 8;
  Field u{"u", 2}, next{"next", 2};
  Program program{fill_ghosts(u, Periodic{}), next() = u(-1, 1) + time_step(), swap_buffers(u, next)};

  [[nodiscard]] Simulation with(std::shared_ptr<const Jit> jit,
                                const PlanOptions& plan = {.tile_steps = 3, .tile_shape = {16, 5}}) const {
    Simulation sim = simulate(program, {nx, ny}, {.plan = plan, .jit = std::move(jit)});
    assign(sim, u);
    return sim;
  }

  Verdict runs_right(Simulation& sim) const {
    sim.run(steps);
    return interior_holds(sim, u, [](const Index& e) {
      constexpr std::int64_t added = steps * (steps - 1) / 2;
      return scattered_at(wrap(e[0] - steps, nx), wrap(e[1] + steps, ny)) + added;
    });
  }
};

std::vector<std::shared_ptr<WrappingJit>> jits_of_every_wrapping() {
  std::vector<std::shared_ptr<WrappingJit>> jits{std::make_shared<WrappingJit>(Wrapping::launch, interpreter_jit())};
  for (const Wrapping how : {Wrapping::jit, Wrapping::executable, Wrapping::launch, Wrapping::launch_without_hints,
                             Wrapping::executable_without_hints})
    jits.push_back(std::make_shared<WrappingJit>(how));
  return jits;
}

boost::test_tools::assertion_result wraps_on_host(boost::unit_test::test_unit_id /*unit*/) {
  return default_device().is_host();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(wrapped_jit, *boost::unit_test::precondition(wraps_on_host))

BOOST_AUTO_TEST_CASE(any_wrapper_keeps_the_time_tiles) {
  const Carousel carousel;
  for (const auto& jit : jits_of_every_wrapping()) {
    Simulation sim = carousel.with(jit);
    BOOST_TEST(plan_text(sim) == plan_text(carousel.with(nullptr)));
    WEFT_CHECK(carousel.runs_right(sim));
    BOOST_TEST(jit->seen.loads > 0);
  }
}

BOOST_AUTO_TEST_CASE(the_planner_chooses_the_same_tiles_unasked) {
  const Field u("u", 3), next("next", 3);
  const Program heat{next() = u(1, 0, 0) + u(0, 1, 0) + u(0, 0, 1) + u(0, 0, -1), swap_buffers(u, next)};
  const Grid grid({512, 512, 512});
  BOOST_TEST(plan_text(Simulation(heat, grid, {.jit = std::make_shared<WrappingJit>(Wrapping::launch)})) ==
             plan_text(Simulation(heat, grid)));
}

BOOST_AUTO_TEST_CASE(a_wrapped_launch_runs_each_cell_once_and_its_exception_comes_through) {
  const Field u("u", 2);
  const auto jit = std::make_shared<WrappingJit>(Wrapping::launch);
  Simulation sim({u() += 1}, Grid({40, 30}), {.plan = {.tile_steps = 4, .tile_shape = {16, 7}}, .jit = jit});
  sim.run(9);
  BOOST_TEST(jit->seen.cells == 40 * 30 * 9);
  jit->seen.throws = true;
  BOOST_CHECK_THROW(sim.run(8), std::domain_error);
}

BOOST_AUTO_TEST_CASE(sums_and_temporaries_of_a_tile_pass_through_a_wrapper) {
  const Field u("u", 2), v("v", 2), t = Field::temporary("t", 2);
  const Symbol total("total");
  const Program program{t() = sqrt(1 + u()) / sqrt(2 + u()) / sqrt(3 + u()) / sqrt(4 + u()),
                        v() = t(1, 0) + t(-1, 0) + t(0, 1) + t(0, -1), set_sum(total, v())};
  const auto sum_with = [&](std::shared_ptr<const Jit> jit) {
    Simulation sim(program, Grid({128, 96}), {.plan = {.tile_shape = {0, 9}}, .jit = std::move(jit)});
    sim.fill(u, 0.01 * coord(0) + 0.3 * coord(1) + 1, Region::All);
    sim.run();
    return sim.get<double>(total);
  };
  const auto t_at = [](int x, int y) {
    const double at = 0.01 * x + 0.3 * y + 1;
    return std::sqrt((1 + at) / (2 + at) / (3 + at) / (4 + at));
  };
  double expected = 0;
  for (int y = 0; y < 96; ++y) {
    for (int x = 0; x < 128; ++x) expected += t_at(x + 1, y) + t_at(x - 1, y) + t_at(x, y + 1) + t_at(x, y - 1);
  }
  const double unwrapped = sum_with(nullptr);
  BOOST_CHECK_CLOSE(unwrapped, expected, 1e-10);
  for (const auto& jit : jits_of_every_wrapping()) BOOST_TEST(sum_with(jit) == unwrapped);
}

BOOST_AUTO_TEST_CASE(tiles_join_unrounded_sums_through_a_wrapper_unless_it_changes_them) {
  const Field u("u", 2), v("v", 2);
  const Symbol total("total");
  const auto sum_with = [&](std::shared_ptr<const Jit> jit, double large) {
    Simulation sim({v() = u(), set_sum(total, v())}, Grid({8, 40}),
                   {.plan = {.tile_steps = 2, .tile_shape = {0, 5}}, .jit = std::move(jit)});
    sim.fill(u, where(coord(1) == 1, large, where(coord(1) == 38, -large, 1)));
    WEFT_CHECK(plan_says(sim, "tiles of"));
    sim.run(2);
    return sim.get<double>(total);
  };
  for (const auto& jit : jits_of_every_wrapping()) BOOST_TEST(sum_with(jit, 0x1p70) == 8 * 38);
  const auto doubling = std::make_shared<WrappingJit>(Wrapping::launch);
  doubling->seen.doubles_results = true;
  BOOST_TEST(sum_with(doubling, 5) == 2 * 8 * 38);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(device_wrapped_jit, *boost::unit_test::precondition(uses_gpu))

BOOST_AUTO_TEST_CASE(a_jit_that_returns_our_executables_keeps_fused_steps) {
  const Carousel carousel;
  const auto jit = std::make_shared<WrappingJit>(Wrapping::jit);
  Simulation sim = carousel.with(jit);
  WEFT_CHECK(plan_says(sim, "in overlapping tiles"));
  BOOST_TEST(plan_text(sim) == plan_text(carousel.with(nullptr)));
  WEFT_CHECK(carousel.runs_right(sim));
  BOOST_TEST(jit->seen.loads > 0);
}

BOOST_AUTO_TEST_CASE(any_other_executable_gets_every_call) {
  const Carousel carousel;
  const auto jit = std::make_shared<WrappingJit>(Wrapping::launch);
  Simulation sim = carousel.with(jit, {});
  WEFT_CHECK(carousel.runs_right(sim));
  BOOST_TEST(jit->seen.cells >= Carousel::nx * Carousel::ny * Carousel::steps);
  WEFT_CHECK_REFUSED("Weft's own Executables", carousel.with(jit));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
