// An address is a pointer that moves with the cell, which all places of a field share, plus a distance that is fixed
// for the call. So a row costs one address computation for each field, however wide the stencil.
#include "weft/targets/cpu/llvm/memory_access.hpp"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

namespace weft::detail {

using llvm::Value;

namespace {

/// Users' memory need not be aligned even to its elements.
constexpr llvm::Align any_alignment{};

constexpr int widest_index_scale = 8;
constexpr int most_lanes_stored_singly = 8;

/// Those that are kept are all live at once, and allocating registers for them takes quadratic time. Any more are
/// computed where they are used, which costs little more than loading them from the stack.
constexpr std::size_t most_kept_distances = 256;

/// A layer with this many rows gets a pointer of its own, and they share their distances with those of other layers.
constexpr int least_rows_in_layer = 4;

/// The offsets less the first that is set.
Index layer_of(Index offsets) {
  auto* const first = std::ranges::find_if(offsets, [](std::int64_t offset) { return offset != 0; });
  if (first != offsets.end()) *first = 0;
  return offsets;
}

}  // namespace

MemoryAccess::MemoryAccess(Emission& emission, Value* field_words) : emission_(emission), builder_(emission.builder) {
  for (std::size_t field = 0; field < emission.body.fields.size(); ++field) {
    const auto word = [&](llvm::Type* type, std::size_t offset) {
      return builder_.CreateLoad(
          type, builder_.CreatePtrAdd(field_words, builder_.getInt64(field * sizeof(FieldWords) + offset)));
    };
    FieldValues& values = fields_.emplace_back();
    values.origin = word(builder_.getPtrTy(), offsetof(FieldWords, origin));
    values.prefetch_distance = word(builder_.getInt64Ty(), offsetof(FieldWords, prefetch_distance));
    const bool is_ring = emission.variant.fields[field].ring_dimension() != no_axis;
    values.ring_start = is_ring ? word(builder_.getInt64Ty(), offsetof(FieldWords, ring_start)) : nullptr;
    for (const std::optional<std::int64_t> known : emission.variant.fields[field].strides) {
      const std::size_t offset = offsetof(FieldWords, strides) + values.strides.size() * sizeof(std::int64_t);
      values.strides.push_back(
          known ? static_cast<Value*>(builder_.getInt64(*known * size_of(emission.body.fields[field].dtype)))
                : word(builder_.getInt64Ty(), offset));
    }
  }
  for (const Place& place : emission.body.places) {
    const Index offsets = strided_offsets(place);
    rows_in_layers_[{place.field, layer_of(offsets)}].insert(offsets);
  }
}

/// Adds the terms of the subscripts that change within a row if `inner`, or else the others.
Value* MemoryAccess::moved(Value* pointer, const Place& place, bool inner) {
  const Body& body = emission_.body;
  const auto wanted = [&](Varies varies) { return (emission_.level_of(varies) == Level::cell) == inner; };
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    const Subscript& subscript = place.subscripts[dimension];
    const auto add = [&](Value* index) {
      pointer = builder_.CreatePtrAdd(pointer, builder_.CreateMul(index, fields_[place.field].strides[dimension]));
    };
    if (std::cmp_equal(dimension, emission_.variant.fields[place.field].ring_dimension())) {
      if (wanted(body.varies(subscript))) add(ring_layer(place, static_cast<int>(dimension)));
      continue;
    }
    for (int axis = 0; axis < body.rank; ++axis) {
      if (subscript.scale[axis] == 0 || !wanted(with_axis(axis))) continue;
      add(builder_.CreateMul(emission_.coordinates[axis], builder_.getInt64(subscript.scale[axis])));
    }
    const Varies varies = body.varies(subscript.dynamic);
    if (subscript.dynamic != no_node && wanted(varies) && !emission_.is_vector(varies))
      add(emission_.values[subscript.dynamic]);
  }
  return pointer;
}

Value* MemoryAccess::ring_layer(const Place& place, int dimension) {
  const Subscript& subscript = place.subscripts[dimension];
  Value* index = builder_.CreateSub(builder_.getInt64(subscript.offset), fields_[place.field].ring_start);
  for (int axis = 0; axis < emission_.body.rank; ++axis) {
    if (subscript.scale[axis] != 0)
      index = builder_.CreateAdd(
          index, builder_.CreateMul(emission_.coordinates[axis], builder_.getInt64(subscript.scale[axis])));
  }
  if (subscript.dynamic != no_node) index = builder_.CreateAdd(index, emission_.values[subscript.dynamic]);
  return builder_.CreateURem(index, builder_.getInt64(emission_.variant.fields[place.field].cached->ring_layers));
}

/// The place's offsets along the dimensions whose strides only the call knows.
Index MemoryAccess::strided_offsets(const Place& place) const {
  Index offsets;
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    const bool known = llvm::isa<llvm::ConstantInt>(fields_[place.field].strides[dimension]);
    offsets.push_back(known ? 0 : place.subscripts[dimension].offset);
  }
  return offsets;
}

/// An x86 address scales a register by 2, 4 or 8 for free, so such multiples of a distance need no register.
Value* MemoryAccess::advanced(Value* pointer, int field, Index offsets) {
  std::uint64_t bits = widest_index_scale;
  for (const std::int64_t offset : offsets) bits |= offset;
  const int doublings = std::countr_zero(bits);
  for (std::int64_t& offset : offsets) offset >>= doublings;
  const auto emit_distance = [&] {
    Value* sum = builder_.getInt64(0);
    for (int dimension = 0; dimension < offsets.size(); ++dimension) {
      sum = builder_.CreateAdd(
          sum, builder_.CreateMul(fields_[field].strides[dimension], builder_.getInt64(offsets[dimension])));
    }
    return sum;
  };
  const bool is_kept = distances_.size() < most_kept_distances || distances_.contains({field, offsets});
  Value* distance =
      is_kept ? emission_.hoisted(Level::call, distances_[{field, offsets}], emit_distance) : emit_distance();
  return builder_.CreatePtrAdd(pointer, builder_.CreateShl(distance, doublings));
}

Value* MemoryAccess::address(const Place& place) {
  const FieldValues& field = fields_[place.field];
  Place centre = place;
  std::uint64_t displacement = 0;
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    // Each layer of a ring has a pointer of its own.
    if (std::cmp_equal(dimension, emission_.variant.fields[place.field].ring_dimension())) continue;
    const std::int64_t offset = std::exchange(centre.subscripts[dimension].offset, 0);
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(field.strides[dimension]);
    displacement += known != nullptr ? known->getZExtValue() * offset : 0;
  }
  Value* row = emission_.hoisted(Level::row, row_pointers_[centre], [&] { return moved(field.origin, place, false); });
  Value* pointer = moved(row, place, true);
  Index offsets = strided_offsets(place);
  if (const Index layer = layer_of(offsets); std::ssize(rows_in_layers_[{place.field, layer}]) >= least_rows_in_layer) {
    pointer = advanced(pointer, place.field, layer);
    std::ranges::transform(offsets, layer, offsets.begin(), std::minus{});
  }
  return builder_.CreatePtrAdd(advanced(pointer, place.field, offsets), builder_.getInt64(displacement));
}

Value* MemoryAccess::lane_addresses(const Place& place) {
  const int axis = emission_.variant.lane_axis;
  Value* pitch = builder_.getInt64(0);
  Value* offsets = emission_.splat(pitch);
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    const Subscript& subscript = place.subscripts[dimension];
    Value* stride = fields_[place.field].strides[dimension];
    pitch = builder_.CreateAdd(pitch, builder_.CreateMul(stride, builder_.getInt64(subscript.scale[axis])));
    if (!emission_.is_vector(emission_.body.varies(subscript.dynamic))) continue;
    offsets =
        builder_.CreateAdd(offsets, builder_.CreateMul(emission_.values[subscript.dynamic], emission_.splat(stride)));
  }
  Value* steps = emission_.lane_numbers(builder_.getInt64Ty(), emission_.body.ranges[axis].step);
  return builder_.CreatePtrAdd(address(place),
                               builder_.CreateAdd(offsets, builder_.CreateMul(steps, emission_.splat(pitch))));
}

/// The distance between lanes, if whole vectors can cover them. Without masked moves only dense ones can.
std::optional<std::int64_t> MemoryAccess::shuffled_stride(const Place& place) const {
  const std::int64_t stride = lane_stride(emission_.body, emission_.variant, place).value_or(0);
  const InstructionSet level = emission_.variant.instruction_set;
  const bool masked_moves = level == InstructionSet::Avx512 ||
                            (level == InstructionSet::Avx2 && size_of(emission_.body.fields[place.field].dtype) >= 4);
  if (stride == 0 || stride < -1 || stride > (masked_moves ? widest_shuffled_stride : 1)) return std::nullopt;
  return stride;
}

/// Puts the lanes in memory order, with the filler in the gaps.
Value* MemoryAccess::spread(Value* vector, std::int64_t stride, Value* filler) {
  if (stride == 1) return vector;
  if (stride == -1) return builder_.CreateVectorReverse(vector);
  const int lanes = emission_.variant.lanes;
  llvm::SmallVector<int> picked(lanes * stride, lanes);
  for (int lane = 0; lane < lanes; ++lane) picked[lane * stride] = lane;
  return builder_.CreateShuffleVector(vector, filler, picked);
}

/// The lowest address among the lanes.
Value* MemoryAccess::span_address(const Place& place, std::int64_t stride) {
  const std::int64_t back =
      stride < 0 ? (emission_.variant.lanes - 1) * size_of(emission_.body.fields[place.field].dtype) : 0;
  return builder_.CreatePtrAdd(address(place), builder_.getInt64(-back));
}

/// The distance between lanes, if all of them are cells and have short gaps between them.
std::optional<std::int64_t> MemoryAccess::gapped_stride(const Place& place) const {
  const std::int64_t stride = lane_stride(emission_.body, emission_.variant, place).value_or(0);
  if (emission_.mask != nullptr || stride < 2 || stride > widest_shuffled_stride) return std::nullopt;
  return stride;
}

/// Whole vectors, of which the last is moved back so that it ends with the last lane.
Value* MemoryAccess::load_gapped(llvm::Type* element, Value* first, std::int64_t stride) {
  const std::int64_t lanes = emission_.variant.lanes;
  const std::int64_t last_start = (lanes - 1) * stride + 1 - lanes;
  llvm::SmallVector<Value*> pieces;
  for (std::int64_t start = 0; start < last_start + lanes; start += lanes) {
    Value* pointer = builder_.CreateConstGEP1_64(element, first, std::min(start, last_start));
    pieces.push_back(builder_.CreateAlignedLoad(llvm::FixedVectorType::get(element, lanes), pointer, any_alignment));
  }
  const std::int64_t before_last = (std::ssize(pieces) - 1) * lanes;
  llvm::SmallVector<int> picked;
  for (std::int64_t at = 0; at < lanes * stride; at += stride)
    picked.push_back(static_cast<int>(at < before_last ? at : at - last_start + before_last));
  return builder_.CreateShuffleVector(llvm::concatenateVectors(builder_, pieces), picked);
}

Value* MemoryAccess::load(const Place& place) {
  const DType type = emission_.body.fields[place.field].dtype;
  Operations& operations = emission_.operations;
  llvm::Type* element = operations.memory_type(type);
  if (!emission_.is_vector(emission_.body.varies(place))) {
    return operations.from_memory(type, builder_.CreateAlignedLoad(element, address(place), any_alignment));
  }
  const int lanes = emission_.variant.lanes;
  if (const std::optional<std::int64_t> gapped = gapped_stride(place))
    return operations.from_memory(type, load_gapped(element, address(place), *gapped));
  const std::optional<std::int64_t> stride = shuffled_stride(place);
  llvm::Type* moved_type = llvm::FixedVectorType::get(element, lanes * std::abs(stride.value_or(1)));
  Value* zeros = llvm::Constant::getNullValue(moved_type);
  Value* mask = emission_.mask != nullptr ? emission_.mask : emission_.splat(builder_.getTrue());
  if (!stride) {
    return operations.from_memory(
        type, builder_.CreateMaskedGather(moved_type, lane_addresses(place), any_alignment, mask, zeros));
  }
  Value* pointer = span_address(place, *stride);
  Value* loaded = emission_.mask == nullptr
                      ? static_cast<Value*>(builder_.CreateAlignedLoad(moved_type, pointer, any_alignment))
                      : builder_.CreateMaskedLoad(moved_type, pointer, any_alignment,
                                                  spread(mask, *stride, emission_.splat(builder_.getFalse())), zeros);
  llvm::SmallVector<int> picked;
  for (int lane = 0; lane < lanes; ++lane)
    picked.push_back(*stride < 0 ? lanes - 1 - lane : lane * static_cast<int>(*stride));
  return operations.from_memory(type, *stride == 1 ? loaded : builder_.CreateShuffleVector(loaded, picked));
}

void MemoryAccess::store_lane(bool atomic_add, Value* pointer, Value* value, Value* condition) {
  const auto write = [&] {
    if (!atomic_add) {
      builder_.CreateAlignedStore(value, pointer, any_alignment);
      return;
    }
    const auto addition = value->getType()->isIntegerTy() ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::FAdd;
    builder_.CreateAtomicRMW(addition, pointer, value, {}, llvm::AtomicOrdering::Monotonic);
  };
  condition == nullptr ? write() : emit_if(builder_, condition, write);
}

void MemoryAccess::store(const Store& store, Value* value, Value* condition) {
  this->store(emission_.body.places[store.place], value, condition, store.atomic_add);
}

void MemoryAccess::store(const Place& place, Value* value, Value* condition, bool atomic_add) {
  const DType type = emission_.body.fields[place.field].dtype;
  const int lanes = emission_.variant.lanes;
  value = emission_.operations.to_memory(type, value);
  if (lanes == 1) {
    store_lane(atomic_add, address(place), value, condition);
    return;
  }

  Value* mask = condition != nullptr ? condition : emission_.mask;
  if (condition != nullptr && emission_.mask != nullptr) mask = builder_.CreateAnd(condition, emission_.mask);
  if (atomic_add) {
    Value* pointers = lane_addresses(place);
    for (int lane = 0; lane < lanes; ++lane) {
      const auto in_lane = [&](Value* vector) {
        return vector == nullptr ? nullptr : builder_.CreateExtractElement(vector, lane);
      };
      store_lane(atomic_add, in_lane(pointers), in_lane(value), in_lane(mask));
    }
    return;
  }
  // A masked store is slow on AMD's cores, and on any it stalls the next loads from its gaps.
  if (const auto gapped = gapped_stride(place); gapped && mask == nullptr && lanes <= most_lanes_stored_singly) {
    for (int lane = 0; lane < lanes; ++lane) {
      store_lane(atomic_add, builder_.CreatePtrAdd(address(place), builder_.getInt64(lane * *gapped * size_of(type))),
                 builder_.CreateExtractElement(value, lane), nullptr);
    }
    return;
  }
  const std::optional<std::int64_t> stride = shuffled_stride(place);
  if (!stride) {
    builder_.CreateMaskedScatter(value, lane_addresses(place), any_alignment, mask);
    return;
  }
  value = spread(value, *stride, llvm::PoisonValue::get(value->getType()));
  if (mask != nullptr || *stride > 1) {
    mask = spread(mask != nullptr ? mask : emission_.splat(builder_.getTrue()), *stride,
                  emission_.splat(builder_.getFalse()));
    builder_.CreateMaskedStore(value, span_address(place, *stride), any_alignment, mask);
    return;
  }
  llvm::StoreInst* whole = builder_.CreateAlignedStore(value, span_address(place, *stride), any_alignment);
  if (!emission_.variant.fields[place.field].streamed) return;
  whole->setAlignment(llvm::Align(static_cast<std::uint64_t>(lanes) * size_of(type)));
  whole->setMetadata(llvm::LLVMContext::MD_nontemporal,
                     llvm::MDNode::get(builder_.getContext(), llvm::ConstantAsMetadata::get(builder_.getInt32(1))));
}

}  // namespace weft::detail
