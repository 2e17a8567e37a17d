#pragma once

#include <memory>
#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

/// Types and checks the assignments. Nothing is compiled until `compile`.
KernelFunction create_kernel(std::vector<Assignment> assignments, CreateKernelConfig config = {});
KernelFunction create_kernel(const Assignment& assignment, CreateKernelConfig config = {});

/// The jit that a kernel for this target gets unless its config names one.
std::shared_ptr<const Jit> default_jit(Target target);

}  // namespace weft
