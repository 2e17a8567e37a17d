// Scalars that live on a GPU, each in the low bytes of a 64-bit word, and the one-thread kernels that change them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {

/// What one kernel does. It takes `u64* words` and `const u64* partials`.
struct ScalarGroup {
  struct Formula {
    const KernelFunction* function = nullptr;  ///< of rank 0, with one store and no table
    std::vector<int> inputs{};                 ///< a word for each
    int result = 0;
  };

  const KernelFunction* reducer = nullptr;  ///< whose totals are in `partials`, and come first
  std::vector<int> reduced{};               ///< a word for each of them
  std::vector<Formula> formulas{};
};

inline constexpr const char* gpu_set_word_entry = "weft_set_word";  ///< takes `u64* word` and `u64 bits`
inline constexpr const char* gpu_count_up_entry = "weft_count_up";  ///< takes `u64* word`
std::string gpu_scalars_entry(int group);

std::string print_scalar_kernels(std::span<const ScalarGroup> groups, Target target);

}  // namespace weft::detail
