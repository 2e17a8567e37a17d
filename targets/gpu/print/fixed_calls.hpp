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
  Invocation invocation{};    ///< whose addresses and symbols do not count
  std::vector<int> arrays{};  ///< for each field, a number that it has in all calls of the kernel
};

struct FixedKernel {
  std::string source{};
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
};

inline constexpr const char* gpu_fixed_entry = "weft_tiles";

/// The kernel takes `array<n>` for each of `arrays`, the symbols of each call and the address of its reports if it
/// has checks, and `i64 tick`. The compiler is told that no arrays overlap, but for those in `unrestricted`.
void open_fixed_kernel(std::span<const FixedCall> calls, std::span<const int> arrays, std::span<const int> unrestricted,
                       unsigned threads, const Prelude& prelude, SourceWriter& out);

/// Declares what a CellPrinter needs for one of the calls, but for the coordinates. Returns how it must address.
Addressing declare_fixed_call(std::span<const FixedCall> calls, int number, const ScalarPrinter& scalars,
                              SourceWriter& out);

}  // namespace weft::detail
