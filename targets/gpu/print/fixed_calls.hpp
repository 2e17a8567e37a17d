// Kernels that a Simulation prints for its own sizes. Their parameters are only arrays and symbols.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

struct FixedCall {
  const KernelFunction* function = nullptr;
  Invocation invocation{};      ///< whose addresses and symbols do not count
  std::vector<int> arrays{};    ///< for each field, a number that it has in all calls of the kernel
  std::vector<int> resident{};  ///< the inputs that are passed as the address of a word in device memory
  /// For each step and each input that is a symbol, the number of its parameter among those of all calls.
  std::vector<std::vector<int>> parameters{};
};

struct FixedKernel {
  std::string source{};
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned dynamic_shared_bytes = 0;
};

inline constexpr const char* gpu_fixed_entry = "weft_tiles";

struct FixedArrays {
  std::span<const int> all{};
  std::span<const int> unrestricted{};  ///< the compiler is told that the others do not overlap
  std::span<const int> with_spares{};
  std::span<const int> written{};  ///< besides those that the calls write, as after a swap
};

/// The kernel takes `array<n>` for all arrays, `spare<n>` for those with spares, the symbols in the order of
/// their numbers, and the address of the reports of each call with checks.
void open_fixed_kernel(std::span<const FixedCall> calls, const FixedArrays& arrays, const std::string& bounds,
                       Prelude& prelude, SourceWriter& out);

/// Declares what a CellPrinter needs for one of the calls, but for the coordinates. Returns how it must address.
/// `step` counts from the first that the kernel takes.
Addressing declare_fixed_call(std::span<const FixedCall> calls, int number, int step, const ScalarPrinter& scalars,
                              SourceWriter& out);

}  // namespace weft::detail
