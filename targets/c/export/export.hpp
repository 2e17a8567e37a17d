// Kernels as source files that need no Weft.
#pragma once

#include <string>
#include <vector>

#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {

struct ExportedSource {
  std::string header{};  ///< C, which C++ can include too
  std::string source{};  ///< C11, HIP or CUDA, as the target says; it does not need the header
};

/// Each kernel becomes a function of its `function_name` that checks its constraints and returns 0 or a status. Its
/// parameters are the fields, the symbols and the results, each sorted by name, then a box and on a GPU a stream.
/// The kernels must share a target. The options that steer the jit's schedule have no bearing on the source.
ExportedSource export_source(const std::vector<KernelFunction>& functions);
ExportedSource export_source(const KernelFunction& function);

}  // namespace weft
