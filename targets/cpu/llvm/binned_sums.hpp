// Adds vectors of terms to binned sums: see ir/kernel/binned_sum.hpp. The usual vector takes about eleven
// instructions, and none on floats waits for the vector before. A rare branch moves the bins up.
#pragma once

#include <vector>

#include "weft/ir/kernel/binned_sum.hpp"
#include "weft/targets/cpu/llvm/node_emitter.hpp"

namespace weft::detail {

/// The body's binned reductions. All lanes share the bins of the caller's sum, and count their units in registers.
class SumEmitter {
 public:
  /// At the function's start. `results` is that of a CpuEntry.
  SumEmitter(Emission& emission, NodeEmitter& nodes, llvm::Value* results);

  /// The terms must have been emitted.
  void add_cell();

  /// Hands what the registers hold to the caller's sums.
  void flush();

 private:
  struct Sum {
    std::vector<NodeId> terms;
    llvm::Value* address;
    llvm::AllocaInst* scale;
    llvm::AllocaInst* limit;  ///< of the terms that the bins hold
    std::array<llvm::AllocaInst*, BinnedSum::bins> units;
  };

  void start(const Sum& sum);
  void make_room(const std::vector<std::vector<llvm::AllocaInst*>>& terms);
  llvm::Value* word(const Sum& sum, int number);

  Emission& emission_;
  IrBuilder& builder_;
  NodeEmitter& nodes_;
  std::vector<Sum> sums_;
  std::int64_t terms_at_once_ = 0;     ///< of each sum
  llvm::AllocaInst* turns_ = nullptr;  ///< of `add_cell`, since the last flush
};

/// A store with `into_bins`: each lane adds its term to a sum of its own in memory. Nothing is carried, so the caller
/// gives no sum more than `most_uncarried_terms`.
void emit_add_to_bins(Emission& emission, MemoryAccess& memory, const Place& place, llvm::Value* term);

}  // namespace weft::detail
