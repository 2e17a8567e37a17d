#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// The code for a plan's kernels. Those that differ only in their fields and symbols share it: the stages of a
/// Runge-Kutta method, the levels of multigrid, or one boundary rule on many fields.
class Executables {
 public:
  /// The function must outlive this.
  const Executable& of(const KernelFunction& function);

 private:
  std::shared_ptr<const Executable> load(const KernelFunction& function);

  std::unordered_map<const Body*, std::shared_ptr<const Executable>> by_function_;
  std::unordered_map<std::string, std::shared_ptr<const Executable>> by_key_;
};

}  // namespace weft::detail
