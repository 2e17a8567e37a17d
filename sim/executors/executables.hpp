#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

class GpuVariants;

/// The code for a plan's kernels. Those that differ only in their fields and symbols share it: the stages of a
/// Runge-Kutta method, the levels of multigrid, or one boundary rule on many fields.
class Executables {
 public:
  /// The function must outlive this.
  const Executable& of(const KernelFunction& function);

  /// The same for a kernel that reads the `resident` inputs from a GPU's memory.
  std::shared_ptr<const GpuVariants> variants_of(const KernelFunction& function, const std::vector<int>& resident);

 private:
  std::shared_ptr<const Executable> load(const KernelFunction& function);

  std::unordered_map<const Body*, std::shared_ptr<const Executable>> by_function_;
  std::unordered_map<std::string, std::shared_ptr<const Executable>> by_key_;
  std::map<std::pair<std::string, std::vector<int>>, std::shared_ptr<const GpuVariants>> variants_;
};

}  // namespace weft::detail
