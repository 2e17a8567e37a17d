#pragma once

#include <string>

#include "weft/ir/core/scalar.hpp"
#include "weft/ir/formula/op.hpp"
#include "weft/ir/kernel/cpu_optim_config.hpp"
#include "weft/targets/cpu/llvm/control_flow.hpp"

namespace weft::detail {

/// Weft's arithmetic in LLVM IR, on scalars and vectors alike. Booleans are i1, and the 16-bit floats are i16.
class Operations {
 public:
  Operations(IrBuilder& builder, InstructionSet level, bool vector_math)
      : builder_(builder), level_(level), vector_math_(vector_math) {}

  [[nodiscard]] llvm::Type* value_type(DType type) const;
  [[nodiscard]] llvm::Type* memory_type(DType type) const;
  [[nodiscard]] llvm::Constant* constant(Scalar value) const;
  llvm::Value* from_memory(DType type, llvm::Value* value);
  llvm::Value* to_memory(DType type, llvm::Value* value);

  /// An operation outside OpKind::special. The operands are of `type`, and all have the same number of lanes.
  llvm::Value* apply(Op op, DType type, llvm::ArrayRef<llvm::Value*> operands);
  llvm::Value* cast(DType from, DType to, llvm::Value* value);

 private:
  llvm::Value* on_floats(Op op, llvm::ArrayRef<llvm::Value*> operands);
  llvm::Value* extreme(Op op, llvm::Value* a, llvm::Value* b);
  llvm::Value* on_integers(Op op, bool is_signed, llvm::Value* a, llvm::Value* b);
  llvm::Value* divide(Op op, bool is_signed, llvm::Value* a, llvm::Value* b);
  llvm::Value* compare(Op op, DType type, llvm::Value* a, llvm::Value* b);
  llvm::Value* saturate(DType to, llvm::Value* value);
  llvm::Value* round_to_odd_f32(llvm::Value* value);
  llvm::Value* to_short_float(DType to, llvm::Value* value);
  llvm::Value* call(const std::string& name, llvm::ArrayRef<llvm::Value*> arguments);
  llvm::Value* call_sleef(const OpInfo& about, DType type, llvm::ArrayRef<llvm::Value*> operands);
  llvm::Value* call_c_library(const OpInfo& about, llvm::ArrayRef<llvm::Value*> operands);

  IrBuilder& builder_;
  InstructionSet level_;
  bool vector_math_;
};

}  // namespace weft::detail
