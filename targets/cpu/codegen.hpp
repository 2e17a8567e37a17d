// From a kernel's variant to LLVM IR and machine code. No LLVM header is needed to call these.
#pragma once

#include <cstdint>
#include <string>

#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/targets/cpu/variant.hpp"

namespace weft::detail {

/// `emitted_ir` is what LLVM's passes are given, and `llvm_ir` what they leave.
enum class CpuOutput : std::uint8_t { emitted_ir, llvm_ir, assembly, object };

/// The name of the CpuEntry in the output.
std::string entry_name(const KernelFunction& function);

std::string generate_cpu_code(const KernelFunction& function, const Variant& variant, CpuOutput output);

/// Makes LLVM ready for this machine. Any number of calls is fine.
void initialize_llvm();

}  // namespace weft::detail
