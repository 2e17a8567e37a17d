#pragma once

#include <span>
#include <vector>

#include "weft/targets/cpu/llvm/memory_access.hpp"

namespace weft::detail {

/// Emits the values of nodes at the builder's position.
class NodeEmitter {
 public:
  /// `scalars` points to the bits of the inputs.
  NodeEmitter(Emission& emission, MemoryAccess& memory, llvm::Value* scalars);

  /// Its inputs must have been emitted.
  void emit(NodeId id);

  /// The node's value in every lane.
  llvm::Value* in_lanes(NodeId id);

 private:
  llvm::Value* value_of(NodeId id);
  llvm::Value* input(const Node& node);
  llvm::Value* packed_lookup(const Node& node);
  llvm::Value* lookup(const Node& node);
  llvm::Value* reduce(NodeId id);

  Emission& emission_;
  IrBuilder& builder_;
  MemoryAccess& memory_;
  llvm::Value* scalars_;
  std::vector<llvm::Value*> splats_;
  std::vector<llvm::GlobalVariable*> tables_;
  const llvm::BasicBlock* block_ = nullptr;
  int nodes_in_block_ = 0;
};

}  // namespace weft::detail
