#include "weft/targets/cpu/llvm/emit_checks.hpp"

#include <llvm/IR/MDBuilder.h>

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

  /// Returns the lanes that stray. If there are any, it reports them and goes on at `after_report`, if that is given.
  llvm::Value* emit(const Check& check, llvm::BasicBlock* after_report = nullptr) {
    constexpr unsigned odds = 1U << 20;
    llvm::Value* strays = emission.splat(evaluate(check.strays));
    if (emission.mask != nullptr) strays = builder.CreateLogicalAnd(emission.mask, strays);
    llvm::BasicBlock* rare = new_block(builder, "stray");
    llvm::BasicBlock* sound = new_block(builder, "sound");
    builder.CreateCondBr(is_vector ? builder.CreateOrReduce(strays) : strays, rare, sound,
                         llvm::MDBuilder(builder.getContext()).createBranchWeights(1, odds));
    builder.SetInsertPoint(rare);
    CheckEmitter{emission, nodes, known}.report(check, strays);
    builder.CreateBr(after_report != nullptr ? after_report : sound);
    builder.SetInsertPoint(sound);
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

void emit_checks(Emission& emission, NodeEmitter& nodes) {
  const Body& body = emission.body;
  for (const Check& check : body.checks) {
    const std::vector<NodeId> effects = evaluation_order(body, effect_roots(body));
    CheckEmitter checks{emission, nodes, {effects.begin(), effects.end()}};
    emit_if(emission.builder, checks.evaluate(check.possible), [&] { checks.emit(check); });
  }
}

void emit_row_checks(Emission& emission, NodeEmitter& nodes, const std::function<void()>& emit_rest) {
  if (emission.body.row_checks.empty()) {
    emit_rest();
    return;
  }
  IrBuilder& builder = emission.builder;
  CheckEmitter checks{emission, nodes, {}};
  llvm::Value* const cells = emission.mask;
  llvm::BasicBlock* next = new_block(builder, "next_row");
  for (const Check& check : emission.body.row_checks) {
    llvm::Value* strays = checks.emit(check, checks.is_vector ? nullptr : next);
    if (!checks.is_vector) continue;
    emission.mask = emission.mask != nullptr ? builder.CreateXor(emission.mask, strays) : builder.CreateNot(strays);
  }
  emit_rest();
  emission.mask = cells;
  builder.CreateBr(next);
  builder.SetInsertPoint(next);
}

}  // namespace weft::detail
