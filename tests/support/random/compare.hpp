// Runs random kernels on a target and in the interpreter, and compares all that they write and report.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/guarded_array.hpp"

namespace weft::test {

using NamedResults = std::map<std::string, Scalar>;
using KernelCaller = std::function<NamedResults(const KernelFunction&, const GuardedArguments&,
                                                const std::vector<Argument>& symbols, const std::optional<Box>&)>;

/// Calls the kernel through its jit.
NamedResults call_compiled(const Kernel& kernel, const GuardedArguments& arrays, const std::vector<Argument>& symbols,
                           const std::optional<Box>& box);

struct Contender {
  Target target = Target::Cpu;
  bool tuned = true;  ///< with random options for the optimizer

  /// Called last on each kernel's config, for instance to set a jit.
  std::function<void(CreateKernelConfig&)> adjust{};

  /// Runs the kernel in some other way than through a jit. The reference is then the CPU's jit, not the interpreter.
  KernelCaller call{};
};

/// $WEFT_RANDOM_COUNT seeds, or else `usual_count`, from $WEFT_RANDOM_SEED or 0 on.
std::vector<std::uint64_t> random_seeds(int usual_count);

/// If the contender fails on this seed's kernel, describes the smallest failing kernel that could be derived from it.
/// An access outside an array may end the process instead, so note the seed first.
std::optional<std::string> find_disagreement(std::uint64_t seed, const Contender& contender);

}  // namespace weft::test
