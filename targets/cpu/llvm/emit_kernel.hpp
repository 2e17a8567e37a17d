#pragma once

#include "weft/ir/kernel/config.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace llvm {
class Function;
}

namespace weft::detail {

/// Fills a function whose type is CpuEntry. The body has been unrolled as the variant says.
void emit_kernel(const Body& body, const Variant& variant, const CreateKernelConfig& config, llvm::Function& function);

}  // namespace weft::detail
