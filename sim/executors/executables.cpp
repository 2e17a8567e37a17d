#include "weft/sim/executors/executables.hpp"

#include "weft/ir/kernel/code_key.hpp"
#include "weft/jit/gpu/variants.hpp"
#include "weft/jit/own_jit.hpp"

namespace weft::detail {

const Executable& Executables::of(const KernelFunction& function) {
  std::shared_ptr<const Executable>& executable = by_function_[&function.body()];
  if (!executable) executable = load(function);
  return *executable;
}

std::shared_ptr<const Executable> Executables::load(const KernelFunction& function) {
  // A user's jit may make use of anything in the function.
  if (function.jit() != own_jit(function.target())) return load_with_jit(function);
  const std::optional<std::string> key = code_key(function);
  if (!key) return load_on_demand(function);
  std::shared_ptr<const Executable>& executable = by_key_[*key];
  if (!executable) executable = load_on_demand(function);
  return executable;
}

std::shared_ptr<const GpuVariants> Executables::variants_of(const KernelFunction& function,
                                                            const std::vector<int>& resident) {
  const std::optional<std::string> key = code_key(function);
  if (!key) return std::make_shared<GpuVariants>(function, resident);
  std::shared_ptr<const GpuVariants>& variants = variants_[{*key, resident}];
  if (!variants) variants = std::make_shared<GpuVariants>(function, resident);
  return variants;
}

}  // namespace weft::detail
