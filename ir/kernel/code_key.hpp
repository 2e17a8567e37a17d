#pragma once

#include <string>

#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

/// All that Weft's back ends compile from, which leaves out tags, fixed shapes and the names of parameters. Functions
/// with equal keys can run each other's code.
std::string code_key(const KernelFunction& function);

}  // namespace weft::detail
