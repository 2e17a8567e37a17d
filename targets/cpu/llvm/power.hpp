#pragma once

#include "weft/targets/cpu/llvm/control_flow.hpp"

namespace weft::detail {

/// `pow` of f32 or f64, as code without calls or branches. It needs an fma instruction. SLEEF's only form carries twice
/// the digits through every step; this one does so only where the exponent magnifies an error.
llvm::Value* emit_power(IrBuilder& builder, llvm::Value* base, llvm::Value* exponent);

}  // namespace weft::detail
