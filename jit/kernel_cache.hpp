#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

struct LoadedKernel {
  KernelFunction function;
  std::shared_ptr<const Executable> executable;
};

/// What the calls of a Kernel and of its copies work out only once. Many threads may use it at once.
class KernelCache {
 public:
  /// The kernel `with_row_checks`. Null if it has no such form, or if its code is up to a jit of the user's.
  const LoadedKernel* row_checking(const KernelFunction& function);

 private:
  std::once_flag once_;
  std::optional<LoadedKernel> row_checking_;
};

}  // namespace weft::detail
