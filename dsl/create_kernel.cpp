#include "weft/dsl/create_kernel.hpp"

#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/gpu/gpu_jit.hpp"

namespace weft {

std::shared_ptr<const Jit> default_jit(Target target) {
  return target == Target::Cpu ? detail::cpu_jit() : detail::gpu_jit(target);
}

KernelFunction create_kernel(std::vector<Assignment> assignments, CreateKernelConfig config) {
  if (!config.jit) config.jit = default_jit(config.target);
  return {std::move(assignments), std::move(config)};
}

KernelFunction create_kernel(const Assignment& assignment, CreateKernelConfig config) {
  return create_kernel(std::vector{assignment}, std::move(config));
}

}  // namespace weft
