#include "tests/support/random/compare.hpp"

#include <cstdlib>
#include <numeric>

#include "tests/support/elements.hpp"
#include "tests/support/random/random_kernel.hpp"
#include "weft/dsl/create_kernel.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft::test {
namespace {

using detail::concat;

struct Outcome {
  GuardedArguments arrays;
  NamedResults results{};
  std::string stray{};  ///< what the kernel says of an index that is out of range, in place of its results
};

RandomKernel kernel_for(Choices& choices, const Contender& contender) {
  Chooser choose(choices);
  RandomKernel kernel = random_kernel(choose.part(), contender.target);
  if (contender.tuned) tune_randomly(choose.part(), kernel);
  if (contender.adjust) contender.adjust(kernel.config);
  return kernel;
}

Outcome outcome_of(const RandomKernel& kernel, const CreateKernelConfig& config, const KernelCaller& call = {}) {
  const KernelFunction function = create_kernel(kernel.assignments, config);
  const std::vector<Parameter> parameters = function.parameters();
  const auto used = [&](const std::string& name) {
    return std::ranges::count(parameters, name, &Parameter::name) != 0;
  };
  GuardedArguments arrays;
  for (const RandomOperand& operand : kernel.operands) {
    if (!used(operand.field.name())) continue;
    const Buffer& buffer =
        arrays.emplace_back(operand.field, GuardedArray(operand.shape, operand.placement)).second.buffer();
    std::size_t next = 0;
    for_each_point(buffer.box,
                   [&](const Index& at) { write_element(buffer, at, operand.values[next++ % operand.values.size()]); });
  }
  std::vector<Argument> symbols;
  for (const auto& [symbol, value] : kernel.symbols) {
    if (used(symbol.name())) symbols.emplace_back(symbol, value);
  }
  try {
    if (call) return {arrays, call(function, arrays, symbols, kernel.box)};
    return {arrays, call_compiled(compile(function), arrays, symbols, kernel.box)};
  } catch (const Error& error) {
    const std::string message = error.what();
    if (message.find("the kernel ran") == std::string::npos) throw;
    return {.arrays = arrays, .stray = message.substr(message.find("an index of"))};
  }
}

std::optional<std::string> difference_in(const RandomOperand& operand, const GuardedArray& got, const Buffer& wanted) {
  if (!got.canaries_intact()) return concat("memory beside ", operand.field, " was written");
  std::optional<std::string> difference;
  for_each_point(wanted.box, [&](const Index& at) {
    const Scalar a = read_element(got.buffer(), at), b = read_element(wanted, at);
    if (difference || same_bits(a, b) || (operand.approximate && ulps_from(a, b.as<double>()) <= 8)) return;
    difference = concat(operand.field, at, " is ", a, ", but ", b, " in the reference");
  });
  return difference;
}

std::optional<std::string> failure_of(const RandomKernel& kernel, const KernelCaller& call) try {
  CreateKernelConfig reference = kernel.config;
  reference.target = Target::Cpu;
  reference.jit = call ? nullptr : interpreter_jit();
  reference.cpu_optim.reset();
  reference.gpu_optim.reset();
  const Outcome wanted = outcome_of(kernel, reference);
  const Outcome got = outcome_of(kernel, kernel.config, call);
  for (std::size_t i = 0; i < got.arrays.size(); ++i) {
    const auto operand = std::ranges::find(kernel.operands, got.arrays[i].first, &RandomOperand::field);
    if (auto found = difference_in(*operand, got.arrays[i].second, wanted.arrays[i].second.buffer())) return found;
  }
  if (got.stray != wanted.stray) return concat("it reports '", got.stray, "', but the reference '", wanted.stray, "'");
  if (!got.stray.empty()) return std::nullopt;
  for (const Symbol& symbol : kernel.reductions) {
    const Scalar a = got.results.at(symbol.name()), b = wanted.results.at(symbol.name());
    if (!same_bits(a, b)) return concat(symbol.name(), " is ", a, ", but ", b, " in the reference");
  }
  return std::nullopt;
} catch (const Error& error) {
  return concat("refused: ", error.what());
}

std::string printed(const RandomKernel& kernel) try {
  return concat(create_kernel(kernel.assignments, kernel.config));
} catch (const Error&) {
  return "";
}

std::uint64_t number_from_environment(const char* name, std::uint64_t unset) {
  const char* text = std::getenv(name);
  return text == nullptr ? unset : std::stoull(text);
}

}  // namespace

NamedResults call_compiled(const Kernel& kernel, const GuardedArguments& arrays, const std::vector<Argument>& symbols,
                           const std::optional<Box>& box) {
  const Results results = call_guarded(kernel, arrays, symbols, {.box = box});
  NamedResults named;
  for (const detail::Reduction& reduction : kernel.function().body().reductions) {
    if (reduction.symbol) named.emplace(reduction.symbol->name(), results.scalar(*reduction.symbol));
  }
  return named;
}

std::vector<std::uint64_t> random_seeds(int usual_count) {
  std::vector<std::uint64_t> seeds(number_from_environment("WEFT_RANDOM_COUNT", usual_count));
  std::iota(seeds.begin(), seeds.end(), number_from_environment("WEFT_RANDOM_SEED", 0));
  return seeds;
}

std::optional<std::string> find_disagreement(std::uint64_t seed, const Contender& contender) {
  const auto fails = [&](Choices& choices) {
    return failure_of(kernel_for(choices, contender), contender.call).has_value();
  };
  Choices choices{seed};
  const std::optional<std::string> first = failure_of(kernel_for(choices, contender), contender.call);
  if (!first) return std::nullopt;
  choices = shrink(choices, fails, static_cast<int>(number_from_environment("WEFT_RANDOM_SHRINK", 400)));
  const RandomKernel smallest = kernel_for(choices, contender);
  return concat("WEFT_RANDOM_SEED=", seed, " WEFT_RANDOM_COUNT=1: ", *first,
                "\nshrunk: ", failure_of(smallest, contender.call).value_or("the failure does not repeat"), '\n',
                printed(smallest), '\n', smallest);
}

}  // namespace weft::test
