#include "weft/targets/cpu/llvm/binned_sums.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <cmath>
#include <cstddef>

namespace weft::detail {
namespace {

using llvm::Value;

constexpr int shift_word = offsetof(BinnedSum, shift) / sizeof(std::int64_t);
constexpr int infinities_word = offsetof(BinnedSum, infinities) / sizeof(std::int64_t);

/// Operations on one lane or on many, by the type of their operands.
struct BinArithmetic {
  IrBuilder& builder;

  static Value* real(const Value* like, double value) { return llvm::ConstantFP::get(like->getType(), value); }
  static Value* whole(const Value* like, std::uint64_t value) { return llvm::ConstantInt::get(like->getType(), value); }
  static std::uint64_t bias(int bin) { return std::bit_cast<std::uint64_t>(BinnedSum::rounders[bin]); }

  Value* bits_of(Value* value) const {
    return builder.CreateBitCast(value, value->getType()->getWithNewType(builder.getInt64Ty()));
  }
  Value* from_bits(Value* bits) const {
    return builder.CreateBitCast(bits, bits->getType()->getWithNewType(builder.getDoubleTy()));
  }

  Value* scale_for(Value* shift) const {
    return from_bits(builder.CreateShl(builder.CreateSub(whole(shift, BinnedSum::scale_exponent), shift), 52));
  }

  /// A NaN does too.
  Value* reaches(Value* term, Value* limit) const {
    return builder.CreateFCmpUGE(builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, term), limit);
  }

  Value* in_any_lane(Value* condition) const {
    return condition->getType()->isVectorTy() ? builder.CreateOrReduce(condition) : condition;
  }

  /// The units that a term has in each bin, plus the bin's `bias`. `plus` adds the scaled term to its argument.
  template <class Plus>
  std::array<Value*, BinnedSum::bins> cut(const Value* like, const Plus& plus) const {
    const auto [lowest, middle, highest] = BinnedSum::rounders;
    Value* in_highest = plus(real(like, highest));
    Value* rest = plus(builder.CreateFSub(real(like, highest), in_highest));
    Value* in_middle = builder.CreateFAdd(rest, real(like, middle));
    // The sum of two rounders is exact, so one subtraction takes the middle one off and puts the lowest on.
    Value* in_lowest = builder.CreateFAdd(rest, builder.CreateFSub(real(like, middle + lowest), in_middle));
    return {bits_of(in_lowest), bits_of(in_middle), bits_of(in_highest)};
  }

  /// The weights keep the spills for the branch out of the usual path.
  void rarely(Value* condition, const std::function<void()>& emit) const {
    llvm::BasicBlock* rare = new_block(builder, "make_room");
    llvm::BasicBlock* after = new_block(builder, "add_terms");
    builder.CreateCondBr(condition, rare, after, llvm::MDBuilder(builder.getContext()).createBranchWeights(1, 1 << 20));
    builder.SetInsertPoint(rare);
    emit();
    builder.CreateBr(after);
    builder.SetInsertPoint(after);
  }

  Value* read(llvm::AllocaInst* variable) const { return builder.CreateLoad(variable->getAllocatedType(), variable); }
};

Value* masked_term(Emission& emission, Value* term) {
  if (emission.mask == nullptr) return term;
  return emission.builder.CreateSelect(emission.mask, term, BinArithmetic::real(term, 0));
}

/// One sum in memory for each lane.
struct BinsInMemory : BinArithmetic {
  MemoryAccess& memory;
  const Place& first;

  [[nodiscard]] Place place_of(int word) const {
    Place place = first;
    place.subscripts.back().offset += word;
    return place;
  }
  [[nodiscard]] Value* load(int word) const { return bits_of(memory.load(place_of(word))); }
  void store(int word, Value* bits) const { memory.store(place_of(word), from_bits(bits)); }

  /// As BinnedSum::make_room does, but that the term is returned scaled.
  Value* make_room(Value* term, Value* shift) const {
    Value* zero = whole(shift, 0);
    Value* above = builder.CreateSelect(builder.CreateFCmpUGE(term, real(term, HUGE_VAL)),
                                        whole(shift, BinnedSum::positive_infinity), zero);
    Value* below = builder.CreateSelect(builder.CreateFCmpULE(term, real(term, -HUGE_VAL)),
                                        whole(shift, BinnedSum::negative_infinity), zero);
    store(infinities_word, builder.CreateOr(load(infinities_word), builder.CreateOr(above, below)));
    term = builder.CreateSelect(reaches(term, real(term, HUGE_VAL)), real(term, 0), term);

    // Vectors divide by a constant in 32 bits only.
    Value* exponent = builder.CreateTrunc(builder.CreateAnd(builder.CreateLShr(bits_of(term), 52), 0x7ff),
                                          shift->getType()->getWithNewBitWidth(32));
    Value* excess = builder.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, exponent,
                                                  whole(exponent, BinnedSum::unshifted_exponent));
    Value* needed = builder.CreateSub(excess, builder.CreateURem(excess, whole(excess, BinnedSum::bin_bits)));
    Value* raised =
        builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, shift, builder.CreateZExt(needed, shift->getType()));
    store(shift_word, raised);

    Value* rise = builder.CreateSub(raised, shift);
    const std::array low{load(0), load(1), load(2)};
    for (int bin = 0; bin < BinnedSum::bins; ++bin) {
      Value* units = zero;
      for (int from = bin; from < BinnedSum::bins; ++from) {
        const int distance = (from - bin) * BinnedSum::bin_bits;
        units = builder.CreateSelect(builder.CreateICmpEQ(rise, whole(rise, distance)), low[from], units);
      }
      store(bin, units);
    }
    return builder.CreateFMul(term, scale_for(raised));
  }
};

}  // namespace

SumEmitter::SumEmitter(Emission& emission, NodeEmitter& nodes, Value* results)
    : emission_(emission), builder_(emission.builder), nodes_(nodes) {
  Value* no_units = emission.splat(builder_.getInt64(0));
  Value* zeros = BinArithmetic{builder_}.from_bits(no_units);
  for (std::size_t i = 0; i < emission.body.reductions.size(); ++i) {
    const Reduction& reduction = emission.body.reductions[i];
    if (reduction.combine != Combine::binned_sum) continue;
    Value* address =
        builder_.CreateLoad(builder_.getPtrTy(), builder_.CreateConstGEP1_64(builder_.getInt64Ty(), results, i));
    Sum& sum = sums_.emplace_back(
        Sum{reduction.terms(), address, new_variable(builder_, zeros), new_variable(builder_, zeros), {}});
    for (llvm::AllocaInst*& units : sum.units) units = new_variable(builder_, no_units);
    start(sum);
    terms_at_once_ = std::ssize(sum.terms) * emission.variant.lanes;
  }
  if (!sums_.empty()) turns_ = new_variable(builder_, builder_.getInt64(0));
}

Value* SumEmitter::word(const Sum& sum, int number) {
  return builder_.CreateConstGEP1_64(builder_.getInt64Ty(), sum.address, number);
}

void SumEmitter::start(const Sum& sum) {
  Value* scale = BinArithmetic{builder_}.scale_for(builder_.CreateLoad(builder_.getInt64Ty(), word(sum, shift_word)));
  builder_.CreateStore(emission_.splat(scale), sum.scale);
  // For the highest bins this is infinite, and they hold every finite term.
  Value* limit = builder_.CreateFDiv(BinArithmetic::real(scale, BinnedSum::scaled_limit), scale);
  builder_.CreateStore(emission_.splat(limit), sum.limit);
  for (llvm::AllocaInst* units : sum.units) builder_.CreateStore(emission_.splat(builder_.getInt64(0)), units);
}

void SumEmitter::flush() {
  const BinArithmetic bins{builder_};
  for (const Sum& sum : sums_) {
    for (int bin = 0; bin < BinnedSum::bins; ++bin) {
      Value* units = bins.read(sum.units[bin]);
      if (emission_.variant.lanes > 1) units = builder_.CreateAddReduce(units);
      Value* bias = builder_.CreateMul(bins.read(turns_), builder_.getInt64(terms_at_once_ * BinArithmetic::bias(bin)));
      Value* low = word(sum, bin);
      builder_.CreateStore(
          builder_.CreateAdd(builder_.CreateLoad(builder_.getInt64Ty(), low), builder_.CreateSub(units, bias)), low);
    }
  }
}

/// All sums start afresh, so that none of their registers must outlast the calls.
void SumEmitter::make_room(const std::vector<std::vector<llvm::AllocaInst*>>& terms) {
  flush();
  llvm::Function& function = *builder_.GetInsertBlock()->getParent();
  const llvm::FunctionCallee callee = function.getParent()->getOrInsertFunction(
      make_room_name, builder_.getVoidTy(), builder_.getPtrTy(), builder_.getPtrTy(), builder_.getInt64Ty());
  llvm::Type* type = terms.front().front()->getAllocatedType();
  const std::size_t each = terms.front().size();
  llvm::BasicBlock& entry = function.getEntryBlock();
  Value* buffer = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, builder_.getInt64(sums_.size() * each));
  const auto slot = [&](std::size_t sum, std::size_t term) {
    return builder_.CreateConstGEP1_64(type, buffer, sum * each + term);
  };
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    for (std::size_t k = 0; k < each; ++k) builder_.CreateStore(builder_.CreateLoad(type, terms[i][k]), slot(i, k));
  }
  for (std::size_t i = 0; i < sums_.size(); ++i)
    builder_.CreateCall(callee, {sums_[i].address, slot(i, 0), builder_.getInt64(terms_at_once_)});
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    for (std::size_t k = 0; k < each; ++k) builder_.CreateStore(builder_.CreateLoad(type, slot(i, k)), terms[i][k]);
    start(sums_[i]);
  }
  builder_.CreateStore(builder_.getInt64(0), turns_);
}

void SumEmitter::add_cell() {
  if (sums_.empty()) return;
  const BinArithmetic bins{builder_};
  std::vector<std::vector<llvm::AllocaInst*>> terms;
  Value* too_large = emission_.splat(builder_.getFalse());
  for (const Sum& sum : sums_) {
    terms.emplace_back();
    for (const NodeId id : sum.terms) {
      Value* term = masked_term(emission_, nodes_.in_lanes(id));
      terms.back().push_back(new_variable(builder_, term));
      too_large = builder_.CreateOr(too_large, bins.reaches(term, bins.read(sum.limit)));
    }
  }
  Value* is_full =
      builder_.CreateICmpEQ(bins.read(turns_), builder_.getInt64(BinnedSum::most_uncarried_terms / terms_at_once_));
  bins.rarely(builder_.CreateOr(bins.in_any_lane(too_large), is_full), [&] { make_room(terms); });

  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const Sum& sum = sums_[i];
    for (llvm::AllocaInst* term : terms[i]) {
      // Scaling is exact, so an fma gives the same bits.
      Value* value = bins.read(term);
      const auto units = bins.cut(value, [&](Value* addend) -> Value* {
        if (emission_.variant.instruction_set == InstructionSet::Sse2)
          return builder_.CreateFAdd(builder_.CreateFMul(value, bins.read(sum.scale)), addend);
        return builder_.CreateIntrinsic(llvm::Intrinsic::fma, {value->getType()},
                                        {value, bins.read(sum.scale), addend});
      });
      for (int bin = 0; bin < BinnedSum::bins; ++bin)
        builder_.CreateStore(builder_.CreateAdd(bins.read(sum.units[bin]), units[bin]), sum.units[bin]);
    }
  }
  builder_.CreateStore(builder_.CreateAdd(bins.read(turns_), builder_.getInt64(1)), turns_);
}

void emit_add_to_bins(Emission& emission, MemoryAccess& memory, const Place& place, Value* term) {
  IrBuilder& builder = emission.builder;
  const BinsInMemory bins{{builder}, memory, place};
  term = masked_term(emission, term);
  Value* shift = bins.load(shift_word);
  llvm::AllocaInst* scaled = new_variable(builder, builder.CreateFMul(term, bins.scale_for(shift)));
  bins.rarely(bins.in_any_lane(bins.reaches(bins.read(scaled), BinArithmetic::real(term, BinnedSum::scaled_limit))),
              [&] { builder.CreateStore(bins.make_room(term, shift), scaled); });
  const auto units = bins.cut(term, [&](Value* addend) { return builder.CreateFAdd(bins.read(scaled), addend); });
  for (int bin = 0; bin < BinnedSum::bins; ++bin) {
    Value* unbiased = builder.CreateSub(units[bin], BinArithmetic::whole(shift, BinArithmetic::bias(bin)));
    bins.store(bin, builder.CreateAdd(bins.load(bin), unbiased));
  }
}

}  // namespace weft::detail
