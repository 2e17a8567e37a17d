#include <algorithm>
#include <numeric>

#include "tests/support/elements.hpp"
#include "tests/support/forced_tiles.hpp"
#include "tests/support/random/random_program.hpp"
#include "weft/ir/access/axis_order.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::test {
namespace {

/// The handles of a Program that is spelled out are others, so they go by name.
template <class Handle>
Handle namesake(const std::vector<Handle>& handles, const Handle& handle) {
  return *std::ranges::find(handles, handle.name(), &Handle::name);
}

std::optional<std::string> first_difference(Simulation& actual, Simulation& expected,
                                            const std::map<std::string, Array>& kept) {
  std::optional<std::string> found;
  for (const Field& own : actual.fields()) {
    if (own.name() == "ballast") continue;
    const Field field = namesake(expected.fields(), own);
    const detail::Hold ours =
        detail::hold_of(kept.contains(own.name()) ? kept.at(own.name()) : actual.array(own), detail::Intent::read);
    const detail::Hold theirs = detail::hold_of(expected.array(field), detail::Intent::read);
    const View got = ours.view(), wanted = theirs.view();
    for_each_point(got.buffer().interior(), [&](const Index& element) {
      const Scalar a = read_element(got.buffer(), element), b = read_element(wanted.buffer(), element);
      if (!found && !same_bits(a, b)) found = detail::concat(field.name(), " at ", element, " is ", a, ", not ", b);
    });
  }
  for (const Symbol& symbol : actual.symbols()) {
    const Scalar wanted = expected.scalar(namesake(expected.symbols(), symbol));
    if (found || same_bits(actual.scalar(symbol), wanted)) continue;
    found = detail::concat(symbol.name(), " is ", actual.scalar(symbol), ", not ", wanted);
  }
  return found;
}

std::optional<std::string> run_both_ways(Choices& choices, const AdjustOptions& adjust, RandomProgram (*write)(Chooser),
                                         const Restart& restart) {
  Chooser choose(choices);
  const RandomProgram random = write(choose.part());
  SimulationOptions options;
  adjust(choose.part(), random, options);
  std::string plan;
  std::optional<std::string> difference;
  try {
    Simulation expected(random.spelled_out.statements().empty() ? random.program : random.spelled_out,
                        Grid(random.shape), {.plan = {.optimize = false}, .jit = interpreter_jit()});
    random.start(expected);
    expected.run(std::reduce(random.runs.begin(), random.runs.end()));

    const auto simulate = [&] {
      SimulationOptions own = options;
      if (!own.device_memory_limit) give_arrays_randomly(choose.part(), random, Grid(random.shape), own);
      return simulate_with_forced_tiles(random.program, Grid(random.shape), own);
    };
    Simulation actual = simulate();
    plan = detail::concat(actual.plan());
    random.start(actual);
    std::map<std::string, Array> kept;
    for (const std::int64_t steps : random.runs) {
      if (restart) {
        Simulation next = simulate();
        restart(actual, next);
        actual = std::move(next);
        kept.clear();
      }
      for (const Field& field : actual.fields()) {
        if (choose.one_in(8)) kept.emplace(field.name(), actual.array(field));
      }
      actual.run(steps);
    }
    difference = first_difference(actual, expected, kept);
  } catch (const Error& error) {
    difference = detail::concat(plan.empty() ? "refused before it ran: " : "refused: ", error.what());
  }
  if (!difference) return std::nullopt;
  return detail::concat("seed ", choices.seed, ": ", *difference, "\non ", random.shape, " in runs of ",
                        Index(random.runs), "\n", random.text, plan);
}

}  // namespace

void tile_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options) {
  options.plan.tile_steps = 2 + choose.below(5);
  for (int axis = 0; axis < program.shape.size(); ++axis) {
    const bool whole = axis + 1 < program.shape.size() && choose.below(axis == 0 ? 2 : 6) == 0;
    options.plan.tile_shape.push_back(whole ? 0 : 1 + choose.below(7));
  }
  options.plan.cpu_optim = CpuOptimConfig{.threads = 1 + choose.below(3)};
}

void tile_one_step_or_more(Chooser choose, const RandomProgram& program, SimulationOptions& options) {
  tile_randomly(choose.part(), program, options);
  if (choose.one_in(3)) options.plan.tile_steps = 1;
}

void fuse_steps_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options) {
  options.device = default_device();
  options.plan.tile_steps = choose.among({2, 3, 3, 4, 5});
  options.plan.tile_shape = {choose.among({16, 24})};
  if (program.shape.size() == 3) options.plan.tile_shape.push_back(choose.among({16, 14, 15}));
  options.plan.tile_shape.push_back(choose.below(9));
}

void fuse_stages_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options) {
  options.device = default_device();
  options.plan.tile_steps = 1;
  for (int axis = 0; axis < program.shape.size(); ++axis)
    options.plan.tile_shape.push_back(axis + 1 < program.shape.size() ? choose.among({11, 12, 14})
                                                                      : 1 + choose.below(9));
}

void give_arrays_randomly(Chooser choose, const RandomProgram& program, const Grid& grid, SimulationOptions& options) {
  if (!choose.one_in(3)) return;
  Simulation model(program.program, grid, {.plan = {.optimize = false}, .jit = interpreter_jit()});
  const int spare = choose.among({0, 1, 4});
  const int turns = choose.below(6);
  for (const Field& field : model.fields()) {
    if (!field.options().shape.empty() || !choose.one_in(2)) continue;
    const Array like = model.array(field);
    Index ghost = like.ghost();
    for (std::int64_t& layers : ghost) layers += layers > 0 ? spare : 0;
    Index order = detail::rising_axes(like.rank());
    for (int turn = 0; turn < turns; ++turn) std::ranges::next_permutation(order);
    const Layout layout = choose.among({Layout::Planar, Layout::Interleaved});
    options.arrays.emplace_back(
        field,
        detail::array_in_order(like.shape(), {like.dtype(), like.components(), ghost, like.origin(), layout}, order));
  }
}

std::optional<std::string> find_program_disagreement(std::uint64_t seed, const AdjustOptions& adjust,
                                                     RandomProgram (*write)(Chooser), const Restart& restart) {
  Choices choices{.seed = seed};
  if (!run_both_ways(choices, adjust, write, restart)) return std::nullopt;
  constexpr int attempts = 60;
  Choices smallest = shrink(
      choices, [&](Choices& tried) { return run_both_ways(tried, adjust, write, restart).has_value(); }, attempts);
  return run_both_ways(smallest, adjust, write, restart)
      .value_or(detail::concat("seed ", seed, " fails, but not every time"));
}

}  // namespace weft::test
