#pragma once

#include <mutex>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

/// What the copies of a KernelFunction share. Lowering makes it.
struct KernelFunction::Data {
  std::vector<Assignment> assignments;
  CreateKernelConfig config;
  detail::Body body;
  mutable std::once_flag once{};
  mutable std::shared_ptr<const detail::CallChecks> call_checks{};
};

}  // namespace weft
