#include "weft/targets/cpu/llvm/emit_checks.hpp"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <set>

#include "weft/targets/cpu/llvm/control_flow.hpp"

namespace weft::detail {
namespace {

/// Emits the cell's nodes that a root needs, unless they are known.
struct CheckEmitter {
  Emission& emission;
  NodeEmitter& nodes;
  std::set<NodeId> known;
  IrBuilder& builder = emission.builder;
  bool is_vector = emission.variant.lanes > 1;

  llvm::Value* evaluate(NodeId root) {
    for (const NodeId id : evaluation_order(emission.body, std::array{root})) {
      if (emission.level_of(emission.body[id].varies) == Level::cell && known.insert(id).second) nodes.emit(id);
    }
    return emission.values[root];
  }

  /// Runs `emit` off the path of sound cells, with an emitter of its own. It goes on at `then`, or else rejoins them.
  template <class Emit>
  void rarely(llvm::Value* condition, llvm::BasicBlock* then, const Emit& emit) {
    constexpr unsigned odds = 1U << 20;
    llvm::BasicBlock* rare = new_block(builder, "stray");
    llvm::BasicBlock* sound = new_block(builder, "sound");
    builder.CreateCondBr(condition, rare, sound, llvm::MDBuilder(builder.getContext()).createBranchWeights(1, odds));
    builder.SetInsertPoint(rare);
    emit(CheckEmitter{emission, nodes, known});
    builder.CreateBr(then != nullptr ? then : sound);
    builder.SetInsertPoint(sound);
  }

  /// Reports the lanes that stray, and returns them.
  llvm::Value* emit(const Check& check, llvm::BasicBlock* after_report = nullptr) {
    llvm::Value* strays = emission.splat(evaluate(check.strays));
    if (emission.mask != nullptr) strays = builder.CreateLogicalAnd(emission.mask, strays);
    rarely(is_vector ? builder.CreateOrReduce(strays) : strays, after_report,
           [&](CheckEmitter inner) { inner.report(check, strays); });
    return strays;
  }

  void report(const Check& check, llvm::Value* strays) {
    llvm::Value* none = builder.getInt64(no_report);
    llvm::Value* lowest = builder.CreateSelect(strays, emission.splat(evaluate(check.report)), emission.splat(none));
    if (is_vector) lowest = builder.CreateIntMinReduce(lowest, true);
    llvm::Value* address = builder.CreateIntToPtr(evaluate(check.address), builder.getPtrTy());
    emit_if(builder, builder.CreateICmpNE(lowest, none), [&] {
      builder.CreateAtomicRMW(llvm::AtomicRMWInst::Min, address, lowest, llvm::Align(8),
                              llvm::AtomicOrdering::Monotonic);
    });
  }
};

}  // namespace

void emit_checks(Emission& emission, NodeEmitter& nodes, std::span<const NodeId> known) {
  for (const Check& check : emission.body.checks) {
    CheckEmitter checks{emission, nodes, {known.begin(), known.end()}};
    emit_if(emission.builder, checks.evaluate(check.possible), [&] { checks.emit(check); });
  }
}

void emit_row_checks(Emission& emission, NodeEmitter& nodes,
                     const std::function<void(const std::set<NodeId>&)>& emit_rest) {
  const std::vector<Check>& all = emission.body.row_checks;
  if (all.empty()) {
    emit_rest({});
    return;
  }
  IrBuilder& builder = emission.builder;
  llvm::Value* const cells = emission.mask;
  llvm::BasicBlock* next = new_block(builder, "next_row");
  if (emission.variant.lanes > 1 && cells == nullptr) {
    // Masks are slow, so a vector whose rows all pass the few rough tests has code of its own.
    llvm::BasicBlock* doubtful = new_block(builder, "doubtful");
    CheckEmitter rough{emission, nodes, {}};
    for (auto check = all.begin(); check != all.end(); ++check) {
      if (check != all.begin() && check->possible == std::prev(check)->possible) continue;
      rough.rarely(builder.CreateOrReduce(emission.splat(rough.evaluate(check->possible))), doubtful,
                   [](const CheckEmitter&) {});
    }
    emit_rest(rough.known);
    builder.CreateBr(next);
    builder.SetInsertPoint(doubtful);
  }
  CheckEmitter checks{emission, nodes, {}};
  for (auto check = all.begin(); check != all.end();) {
    if (checks.is_vector) {
      llvm::Value* strays = checks.emit(*check++);
      emission.mask = emission.mask != nullptr ? builder.CreateXor(emission.mask, strays) : builder.CreateNot(strays);
      continue;
    }
    const NodeId possible = check->possible;
    checks.rarely(checks.evaluate(possible), nullptr, [&](CheckEmitter inner) {
      for (; check != all.end() && check->possible == possible; ++check) inner.emit(*check, next);
    });
  }
  emit_rest(checks.known);
  emission.mask = cells;
  builder.CreateBr(next);
  builder.SetInsertPoint(next);
}

}  // namespace weft::detail
