#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

/// What the copies of a KernelFunction share. Lowering makes it.
struct KernelFunction::Data {
  std::vector<Assignment> assignments;
  CreateKernelConfig config;
  detail::Body body;
};

}  // namespace weft
