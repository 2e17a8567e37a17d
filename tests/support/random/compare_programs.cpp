#include "tests/support/elements.hpp"
#include "tests/support/random/random_program.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::test {
namespace {

std::optional<std::string> first_difference(Simulation& actual, Simulation& expected) {
  std::optional<std::string> found;
  for (const Field& field : expected.fields()) {
    const detail::Hold ours = detail::hold_of(actual.array(field), detail::Intent::read);
    const detail::Hold theirs = detail::hold_of(expected.array(field), detail::Intent::read);
    const View got = ours.view(), wanted = theirs.view();
    for_each_point(got.buffer().interior(), [&](const Index& element) {
      const Scalar a = read_element(got.buffer(), element), b = read_element(wanted.buffer(), element);
      if (!found && !same_bits(a, b)) found = detail::concat(field.name(), " at ", element, " is ", a, ", not ", b);
    });
  }
  for (const Symbol& symbol : expected.symbols()) {
    if (found || same_bits(actual.scalar(symbol), expected.scalar(symbol))) continue;
    found = detail::concat(symbol.name(), " is ", actual.scalar(symbol), ", not ", expected.scalar(symbol));
  }
  return found;
}

std::optional<std::string> run_both_ways(Choices& choices, const AdjustOptions& adjust,
                                         RandomProgram (*write)(Chooser)) {
  Chooser choose(choices);
  const RandomProgram random = write(choose.part());
  SimulationOptions options;
  adjust(choose.part(), random, options);
  std::string plan;
  std::optional<std::string> difference;
  try {
    Simulation expected(random.program, Grid(random.shape), {.plan = {.optimize = false}, .jit = interpreter_jit()});
    random.run(expected);
    Simulation actual(random.program, Grid(random.shape), options);
    plan = detail::concat(actual.plan());
    random.run(actual);
    difference = first_difference(actual, expected);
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

std::optional<std::string> find_program_disagreement(std::uint64_t seed, const AdjustOptions& adjust,
                                                     RandomProgram (*write)(Chooser)) {
  Choices choices{.seed = seed};
  if (!run_both_ways(choices, adjust, write)) return std::nullopt;
  constexpr int attempts = 60;
  Choices smallest =
      shrink(choices, [&](Choices& tried) { return run_both_ways(tried, adjust, write).has_value(); }, attempts);
  return run_both_ways(smallest, adjust, write).value_or(detail::concat("seed ", seed, " fails, but not every time"));
}

}  // namespace weft::test
