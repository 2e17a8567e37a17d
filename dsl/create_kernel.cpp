#include "weft/dsl/create_kernel.hpp"

#include "weft/jit/own_jit.hpp"

namespace weft {

std::shared_ptr<const Jit> default_jit(Target target) { return detail::own_jit(target); }

KernelFunction create_kernel(std::vector<Assignment> assignments, CreateKernelConfig config) {
  if (!config.jit) config.jit = default_jit(config.target);
  return {std::move(assignments), std::move(config)};
}

KernelFunction create_kernel(const Assignment& assignment, CreateKernelConfig config) {
  return create_kernel(std::vector{assignment}, std::move(config));
}

}  // namespace weft
