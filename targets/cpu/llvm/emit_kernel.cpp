#include "weft/targets/cpu/llvm/emit_kernel.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <map>

#include "weft/ir/passes/carried_loads.hpp"
#include "weft/targets/cpu/cell_codes.hpp"
#include "weft/targets/cpu/llvm/binned_sums.hpp"
#include "weft/targets/cpu/llvm/emit_checks.hpp"
#include "weft/targets/cpu/llvm/prefetcher.hpp"
#include "weft/targets/cpu/loop_analysis.hpp"

namespace weft::detail {
namespace {

using llvm::Value;

/// A row shorter than this many vectors is not worth a masked head, unless it streams.
constexpr int shortest_aligned_row = 6;

/// Enough for the chains of a phase to overlap, and few enough for its results to stay in the first cache.
constexpr int vectors_in_strip = 8;

/// Emits the loop nest.
class KernelEmitter {
 public:
  KernelEmitter(Emission& emission, llvm::Function& function)
      : emission_(emission),
        body_(emission.body),
        variant_(emission.variant),
        builder_(emission.builder),
        function_(function),
        memory_(emission, function.getArg(0)),
        nodes_(emission, memory_, function.getArg(1)),
        prefetcher_(emission, memory_, nodes_),
        sums_(emission, nodes_, function.getArg(4)) {
    std::vector<NodeId> roots = effect_and_check_roots(body_);
    for (const NodeId id : evaluation_order(body_, roots)) order_at(emission_.level_of(body_[id].varies)).push_back(id);
    for (int axis = 0; axis < body_.rank; ++axis) {
      if (body_.range_varies(axis) != 0) roots.insert(roots.end(), {body_.ranges[axis].start, body_.ranges[axis].stop});
    }
    order_at(Level::call) = evaluation_order(body_, roots);
    std::erase_if(order_at(Level::call),
                  [&](NodeId id) { return emission_.level_of(body_[id].varies) != Level::call; });
    // The checks emit the cell's nodes that they alone need.
    const std::vector<NodeId> effects = evaluation_order(body_, effect_roots(body_));
    std::erase_if(order_at(Level::cell), [&](NodeId id) { return !std::ranges::binary_search(effects, id); });
    cell_ = cell_codes(body_, variant_, order_at(Level::cell));
  }

  void emit() {
    for (int axis = 0; axis < body_.rank; ++axis) {
      const auto corner = [&](int argument) {
        return builder_.CreateLoad(builder_.getInt64Ty(), builder_.CreateConstGEP1_64(
                                                              builder_.getInt64Ty(), function_.getArg(argument), axis));
      };
      part_.push_back({corner(2), corner(3)});
    }
    for (std::size_t i = 0; i < body_.reductions.size(); ++i) {
      if (body_.reductions[i].combine != Combine::binned_sum)
        totals_[i] = new_variable(builder_, identities(body_.reductions[i]));
    }
    emit_level(Level::call);
    emit_outer_loops(variant_.outer_axes);
    emit_results();
    sums_.flush();
    // Streaming stores are weakly ordered, and another thread may be about to read them.
    if (variant_.streams()) builder_.CreateIntrinsic(builder_.getVoidTy(), llvm::Intrinsic::x86_sse_sfence, {});
    builder_.CreateRetVoid();
  }

 private:
  struct Bounds {
    Value* begin = nullptr;
    Value* end = nullptr;
  };

  std::vector<NodeId>& order_at(Level level) { return orders_[static_cast<int>(level)]; }
  [[nodiscard]] bool runs_backward(int axis) const { return body_.backward && body_.is_ordered(axis); }

  [[nodiscard]] const char* lane_loop_name() const { return variant_.march_axis == no_axis ? cell_loop_name : "lanes"; }

  Value* identities(const Reduction& reduction) {
    return emission_.splat(emission_.operations.constant(identity_of(reduction.combine, body_[reduction.value].type)));
  }

  void emit_level(Level level) {
    for (const NodeId id : order_at(level)) nodes_.emit(id);
    llvm::BasicBlock* next = new_block(builder_, level == Level::call ? "rows" : "row");
    emission_.ends[static_cast<int>(level)] = builder_.CreateBr(next);
    builder_.SetInsertPoint(next);
  }

  Bounds bounds_of(int axis) {
    if (axis == no_axis) return {builder_.getInt64(0), builder_.getInt64(1)};
    if (body_.range_varies(axis) == 0) return part_[axis];
    const AxisRange& range = body_.ranges[axis];
    for (const NodeId id : evaluation_order(body_, std::array{range.start, range.stop})) {
      if (emission_.level_of(body_[id].varies) != Level::call) nodes_.emit(id);
    }
    Value* start = emission_.values[range.start];
    Value* begin = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, start, part_[axis].begin);
    Value* past = builder_.CreateAdd(builder_.CreateSub(begin, start), builder_.getInt64(range.step - 1));
    return {
        builder_.CreateAdd(start, builder_.CreateSub(past, builder_.CreateURem(past, builder_.getInt64(range.step)))),
        builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, emission_.values[range.stop], part_[axis].end)};
  }

  void emit_outer_loops(std::span<const int> axes) {
    if (axes.empty()) {
      emit_row();
      return;
    }
    const int axis = axes.front();
    const Bounds bounds = bounds_of(axis);
    emit_loop(builder_, bounds.begin, bounds.end, body_.ranges[axis].step, runs_backward(axis), "loop",
              [&](Value* current) {
                emission_.coordinates[axis] = current;
                emit_outer_loops(axes.subspan(1));
              });
  }

  void emit_row() {
    row_ = bounds_of(variant_.lane_axis);
    march_ = bounds_of(variant_.march_axis);
    // The row's own loads are only known to be in bounds if it has a cell.
    Value* has_cells = builder_.CreateAnd(builder_.CreateICmpSLT(row_.begin, row_.end),
                                          builder_.CreateICmpSLT(march_.begin, march_.end));
    emit_if(builder_, has_cells, [&] {
      emit_level(Level::row);
      if (variant_.lane_axis == no_axis) {
        emit_column();
        return;
      }
      if (variant_.lanes > 1) {
        emit_vector_loop(row_);
        return;
      }
      emit_loop(builder_, row_.begin, row_.end, body_.ranges[variant_.lane_axis].step, false, lane_loop_name(),
                [&](Value* current) {
                  emission_.coordinates[variant_.lane_axis] = current;
                  emit_column();
                });
    });
  }

  /// Where the first vector starts: at or before the row, so that the chosen store is aligned.
  Value* aligned_start(const Bounds& row) {
    if (!variant_.aligned_store) return row.begin;
    const Place& place = body_.places[body_.stores[*variant_.aligned_store].place];
    emission_.coordinates[variant_.lane_axis] = row.begin;
    Value* address = builder_.CreatePtrToInt(memory_.address(place), builder_.getInt64Ty());
    Value* element = builder_.CreateUDiv(address, builder_.getInt64(size_of(body_.fields[place.field].dtype)));
    Value* start = builder_.CreateSub(row.begin, builder_.CreateAnd(element, variant_.lanes - 1));
    if (variant_.streams()) return start;
    Value* length = builder_.CreateSub(row.end, row.begin);
    return builder_.CreateSelect(
        builder_.CreateICmpSLT(length, builder_.getInt64(std::int64_t{shortest_aligned_row} * variant_.lanes)),
        row.begin, start);
  }

  Value* mask_within(const Bounds& row, Value* first, std::int64_t step) {
    const auto lane_of = [&](Value* coordinate) {
      Value* distance = builder_.CreateAdd(builder_.CreateSub(coordinate, first), builder_.getInt64(step - 1));
      Value* lane = builder_.CreateSDiv(distance, builder_.getInt64(step));
      lane = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, lane, builder_.getInt64(0));
      lane = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, lane, builder_.getInt64(variant_.lanes));
      return emission_.splat(builder_.CreateTrunc(lane, builder_.getInt32Ty()));
    };
    Value* numbers = emission_.lane_numbers(builder_.getInt32Ty());
    Value* before_end = builder_.CreateICmpSLT(numbers, lane_of(row.end));
    return variant_.aligned_store ? builder_.CreateAnd(before_end, builder_.CreateICmpSGE(numbers, lane_of(row.begin)))
                                  : before_end;
  }

  /// Gives each leader a variable for its last vector. Returns how many cells a row must have behind it to use them.
  int start_shifts() {
    int farthest = 0;
    for (const auto& [id, shift] : cell_.shifting.shifts) {
      farthest = std::max(farthest, shift.distance);
      Value* zeros = emission_.splat(emission_.operations.constant(Scalar::from_bits(body_[id].type, 0)));
      if (!leaders_.contains(shift.leader)) leaders_[shift.leader] = new_variable(builder_, as_integers(zeros));
    }
    return farthest;
  }

  /// AVX-512 shifts lanes across two vectors in one instruction only if they are integers.
  Value* as_integers(Value* vector) {
    return builder_.CreateBitCast(vector,
                                  llvm::VectorType::getInteger(llvm::cast<llvm::VectorType>(vector->getType())));
  }

  Value* shifted(const LaneShift& shift) {
    Value* now = as_integers(emission_.values[shift.leader]);
    Value* lanes =
        builder_.CreateShuffleVector(builder_.CreateLoad(now->getType(), leaders_.at(shift.leader)), now,
                                     llvm::createSequentialMask(variant_.lanes - shift.distance, variant_.lanes, 0));
    return builder_.CreateBitCast(lanes, emission_.values[shift.leader]->getType());
  }

  /// Whole vectors run in a tight loop. The head and the tail share one masked copy of the cell's code, which shifts
  /// no lanes.
  void emit_vector_loop(const Bounds& row) {
    const std::int64_t step = body_.ranges[variant_.lane_axis].step;
    Value* whole_below = builder_.CreateSub(row.end, builder_.getInt64((variant_.lanes - 1) * step));
    Value* whole_from = builder_.CreateAdd(row.begin, builder_.getInt64(start_shifts()));
    llvm::AllocaInst* position = new_variable(builder_, aligned_start(row));
    llvm::BasicBlock* choose = new_block(builder_, "choose");
    llvm::BasicBlock* whole = new_block(builder_, "whole");
    llvm::BasicBlock* rest = new_block(builder_, "rest");
    llvm::BasicBlock* masked = new_block(builder_, "masked");
    llvm::BasicBlock* done = new_block(builder_, "row_done");
    const auto enter = [&](llvm::BasicBlock* block) {
      builder_.SetInsertPoint(block);
      return emission_.coordinates[variant_.lane_axis] = builder_.CreateLoad(builder_.getInt64Ty(), position);
    };
    const auto emit_and_advance = [&](Value* first) {
      emit_column();
      for (const auto& [leader, variable] : leaders_)
        builder_.CreateStore(as_integers(emission_.values[leader]), variable);
      Value* next = builder_.CreateAdd(first, builder_.getInt64(variant_.lanes * step));
      builder_.CreateStore(next, position);
      return next;
    };
    builder_.CreateBr(choose);

    Value* first = enter(choose);
    builder_.CreateCondBr(
        builder_.CreateAnd(builder_.CreateICmpSGE(first, whole_from), builder_.CreateICmpSLT(first, whole_below)),
        whole, masked);
    if (cell_.phases.empty()) whole->setName(lane_loop_name());
    first = enter(whole);
    Value* next =
        cell_.phases.empty() ? emit_and_advance(first) : emit_strip(cell_.phases, first, whole_below, position);
    builder_.CreateCondBr(builder_.CreateICmpSLT(next, whole_below), whole, rest);
    builder_.CreateCondBr(builder_.CreateICmpSLT(enter(rest), row.end), masked, done);

    first = enter(masked);
    emission_.mask = mask_within(row, first, step);
    builder_.CreateCondBr(builder_.CreateICmpSLT(emit_and_advance(first), row.end), choose, done);
    emission_.mask = nullptr;
    builder_.SetInsertPoint(done);
  }

  /// Whole vectors from `first` on, in one loop for each phase. Returns the new `position`.
  Value* emit_strip(const std::vector<Phase>& phases, Value* first, Value* whole_below, llvm::AllocaInst* position) {
    const std::int64_t advance = variant_.lanes * body_.ranges[variant_.lane_axis].step;
    Value* end = builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::smin, whole_below, builder_.CreateAdd(first, builder_.getInt64(vectors_in_strip * advance)));
    llvm::BasicBlock& entry = function_.getEntryBlock();
    std::map<NodeId, llvm::AllocaInst*> buffers;
    for (std::size_t number = 0; number < phases.size(); ++number) {
      const Phase& phase = phases[number];
      llvm::AllocaInst* counter = new_variable(builder_, builder_.getInt64(0));
      emit_loop(builder_, first, end, advance, false, cell_loop_name, [&](Value* current) {
        emission_.coordinates[variant_.lane_axis] = current;
        Value* slot = builder_.CreateLoad(builder_.getInt64Ty(), counter);
        const auto address = [&](NodeId id) {
          return builder_.CreateGEP(buffers[id]->getAllocatedType(), buffers[id], slot);
        };
        prefetcher_.emit_share(number, phases.size());
        for (const NodeId id : phase.taken)
          emission_.values[id] = builder_.CreateLoad(buffers[id]->getAllocatedType(), address(id));
        for (const NodeId id : phase.nodes) nodes_.emit(id);
        for (const Store& store : phase.stores) emit_store(store);
        if (number + 1 == phases.size()) {
          emit_checks(emission_, nodes_, cell_.plain.order);
          emit_reductions();
        }
        for (const NodeId id : phase.kept) {
          Value* value = emission_.values[id];
          buffers[id] = llvm::IRBuilder<>(&entry, entry.begin())
                            .CreateAlloca(value->getType(), builder_.getInt64(vectors_in_strip));
          builder_.CreateStore(value, address(id));
        }
        builder_.CreateStore(builder_.CreateAdd(slot, builder_.getInt64(1)), counter);
        builder_.CreateStore(builder_.CreateAdd(current, builder_.getInt64(advance)), position);
      });
    }
    return builder_.CreateLoad(builder_.getInt64Ty(), position);
  }

  void emit_store(const Store& store) {
    if (store.into_bins) {
      emit_add_to_bins(emission_, memory_, body_.places[store.place], nodes_.in_lanes(store.value));
      return;
    }
    memory_.store(store, nodes_.in_lanes(store.value),
                  store.condition == no_node ? nullptr : nodes_.in_lanes(store.condition));
  }

  /// The cells of the current lanes: one, or all along the marched axis.
  void emit_column() {
    const int axis = variant_.march_axis;
    if (axis == no_axis) {
      prefetcher_.emit(row_.end);
      emit_row_checks(emission_, nodes_, [&](const std::set<NodeId>& known) { emit_cell({}, known); });
      return;
    }
    std::vector<CarriedLoad> carried = carried_loads(body_, axis);
    std::erase_if(carried, [&](const CarriedLoad& load) {
      bool needs_cell = false;
      for_each_input(body_, load.load,
                     [&](NodeId id) { needs_cell |= emission_.level_of(body_[id].varies) == Level::cell; });
      return needs_cell || emission_.is_vector(body_[load.load].varies) != (variant_.lanes > 1);
    });
    const std::int64_t step = body_.ranges[axis].step;
    emission_.coordinates[axis] = first_iteration(builder_, march_.begin, march_.end, step, runs_backward(axis));
    std::map<NodeId, llvm::AllocaInst*> registers;
    for (const CarriedLoad& load : carried)
      registers[load.load] = new_variable(builder_, memory_.load(body_.places[body_[load.load].payload]));
    const char* name = emission_.mask == nullptr ? cell_loop_name : "loop";
    emit_loop(builder_, march_.begin, march_.end, step, runs_backward(axis), name, [&](Value* current) {
      emission_.coordinates[axis] = current;
      prefetcher_.emit(row_.end);
      emit_cell(registers, {});
      for (const CarriedLoad& load : carried) builder_.CreateStore(nodes_.in_lanes(load.source), registers[load.load]);
    });
  }

  void emit_cell(const std::map<NodeId, llvm::AllocaInst*>& registers, const std::set<NodeId>& known) {
    const CellCode& code = emission_.mask == nullptr && !cell_.shifting.shifts.empty() ? cell_.shifting : cell_.plain;
    auto next_store = code.stores_after.begin();
    int count = 0;
    const auto emit_ready_stores = [&] {
      for (; next_store != code.stores_after.end() && next_store->first <= count; ++next_store)
        emit_store(*next_store->second);
    };
    for (const NodeId id : code.order) {
      emit_ready_stores();
      ++count;
      if (const auto carried = registers.find(id); carried != registers.end()) {
        emission_.values[id] = builder_.CreateLoad(carried->second->getAllocatedType(), carried->second);
      } else if (const auto shift = code.shifts.find(id); shift != code.shifts.end()) {
        emission_.values[id] = shifted(shift->second);
      } else if (!known.contains(id)) {
        nodes_.emit(id);
      }
    }
    emit_checks(emission_, nodes_, code.order);
    emit_ready_stores();
    emit_reductions();
  }

  void emit_reductions() {
    sums_.add_cell();
    for (const auto& [i, variable] : totals_) {
      const Reduction& reduction = body_.reductions[i];
      Value* share = nodes_.in_lanes(reduction.value);
      if (emission_.mask != nullptr) share = builder_.CreateSelect(emission_.mask, share, identities(reduction));
      builder_.CreateStore(join(reduction, builder_.CreateLoad(share->getType(), variable), share), variable);
    }
  }

  Value* join(const Reduction& reduction, Value* a, Value* b) {
    return emission_.operations.apply(op_of(reduction.combine), body_[reduction.value].type, {a, b});
  }

  void emit_results() {
    for (const auto& [i, variable] : totals_) {
      const Reduction& reduction = body_.reductions[i];
      Value* total = builder_.CreateLoad(variable->getAllocatedType(), variable);
      for (int half = variant_.lanes / 2; half > 0; half /= 2) {
        const auto lanes_from = [&](int first) {
          return half == 1 ? builder_.CreateExtractElement(total, first)
                           : builder_.CreateShuffleVector(total, llvm::createSequentialMask(first, half, 0));
        };
        total = join(reduction, lanes_from(0), lanes_from(half));
      }
      builder_.CreateStore(emission_.operations.to_memory(body_[reduction.value].type, total),
                           builder_.CreateConstGEP1_64(builder_.getInt64Ty(), function_.getArg(4), i));
    }
  }

  Emission& emission_;
  const Body& body_;
  const Variant& variant_;
  IrBuilder& builder_;
  llvm::Function& function_;
  MemoryAccess memory_;
  NodeEmitter nodes_;
  Prefetcher prefetcher_;
  SumEmitter sums_;
  std::array<std::vector<NodeId>, 3> orders_;
  CellCodes cell_;
  std::map<NodeId, llvm::AllocaInst*> leaders_;
  std::vector<Bounds> part_;
  Bounds row_;
  Bounds march_;
  std::map<std::size_t, llvm::AllocaInst*> totals_;  // by position, but for binned sums
};

/// NodeEmitter cuts blocks by their nodes. This catches long runs of what are none: stores, prefetches and addresses.
void cut_long_blocks(llvm::Function& function) {
  constexpr int most_instructions = 2000;
  for (llvm::BasicBlock& block : function) {
    int count = 0;
    const auto cut = std::ranges::find_if(block, [&](const llvm::Instruction& instruction) {
      return !llvm::isa<llvm::AllocaInst>(instruction) && ++count > most_instructions;
    });
    if (cut != block.end()) block.splitBasicBlock(cut, "more");
  }
}

}  // namespace

void emit_kernel(const Body& body, const Variant& variant, const CreateKernelConfig& config, llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  IrBuilder builder(context, llvm::InstSimplifyFolder(function.getParent()->getDataLayout()));
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "entry", &function));
  if (config.math == Math::Fast) {
    llvm::FastMathFlags flags;
    flags.setAllowReassoc();
    flags.setAllowContract();
    flags.setNoSignedZeros();
    builder.setFastMathFlags(flags);
  }
  const CpuOptimConfig overrides = config.cpu_optim.value_or(CpuOptimConfig{});
  Emission emission{body, variant, overrides.hoist, builder, {builder, variant.instruction_set, overrides.vector_math}};
  KernelEmitter(emission, function).emit();
  cut_long_blocks(function);
}

}  // namespace weft::detail
