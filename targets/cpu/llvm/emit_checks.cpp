#include "weft/targets/cpu/llvm/emit_checks.hpp"

#include <llvm/IR/MDBuilder.h>

#include <set>

#include "weft/targets/cpu/llvm/control_flow.hpp"

namespace weft::detail {
namespace {

void emit_rarely(IrBuilder& builder, llvm::Value* condition, const std::function<void()>& emit) {
  constexpr unsigned odds = 1U << 20;
  llvm::BasicBlock* rare = new_block(builder, "stray");
  llvm::BasicBlock* after = new_block(builder, "sound");
  builder.CreateCondBr(condition, rare, after, llvm::MDBuilder(builder.getContext()).createBranchWeights(1, odds));
  builder.SetInsertPoint(rare);
  emit();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

void emit_check(Emission& emission, NodeEmitter& nodes, const Check& check, std::set<NodeId> known) {
  IrBuilder& builder = emission.builder;
  const auto evaluate = [&](NodeId root) {
    for (const NodeId id : evaluation_order(emission.body, std::array{root})) {
      if (emission.level_of(emission.body[id].varies) == Level::cell && known.insert(id).second) nodes.emit(id);
    }
    return emission.values[root];
  };
  const bool is_vector = emission.variant.lanes > 1;
  emit_if(builder, evaluate(check.possible), [&] {
    llvm::Value* strays = emission.splat(evaluate(check.strays));
    if (emission.mask != nullptr) strays = builder.CreateLogicalAnd(emission.mask, strays);
    emit_rarely(builder, is_vector ? builder.CreateOrReduce(strays) : strays, [&] {
      llvm::Value* none = builder.getInt64(no_report);
      llvm::Value* report = builder.CreateSelect(strays, emission.splat(evaluate(check.report)), emission.splat(none));
      if (is_vector) report = builder.CreateIntMinReduce(report, true);
      llvm::Value* address = builder.CreateIntToPtr(evaluate(check.address), builder.getPtrTy());
      emit_if(builder, builder.CreateICmpNE(report, none), [&] {
        builder.CreateAtomicRMW(llvm::AtomicRMWInst::Min, address, report, llvm::Align(8),
                                llvm::AtomicOrdering::Monotonic);
      });
    });
  });
}

}  // namespace

void emit_checks(Emission& emission, NodeEmitter& nodes) {
  const Body& body = emission.body;
  if (body.checks.empty()) return;
  const std::vector<NodeId> effects = evaluation_order(body, effect_roots(body));
  for (const Check& check : body.checks) emit_check(emission, nodes, check, {effects.begin(), effects.end()});
}

}  // namespace weft::detail
