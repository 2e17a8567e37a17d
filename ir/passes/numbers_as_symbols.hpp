// Lets kernels that differ only in their numbers share code.
//
//   u() = 0.37 * v(1, 0) + 2    becomes    u() = fma(number, v(1, 0), number'), with the values {0.37, 2.0}
//
// It follows lowering, which has typed, checked and folded the literals, so no error and no bit changes.
#pragma once

#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// The values of the new symbols, which stand after the kernel's own.
struct Numbers {
  int position = 0;
  std::vector<Scalar> values{};

  /// Turns a call of the original kernel into one of the general kernel.
  void add_to(Invocation& invocation) const {
    invocation.scalars.insert(invocation.scalars.begin() + position, values.begin(), values.end());
  }
};

/// Only for back ends. Calls are checked against the original.
struct GeneralKernel {
  KernelFunction function;
  Numbers numbers{};
};

/// Integers stay where they choose cells or elements, divide or shift. So do all numbers of a kernel with very many.
GeneralKernel with_numbers_as_symbols(const KernelFunction& function);

}  // namespace weft::detail
