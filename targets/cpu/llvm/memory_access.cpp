// An address is a pointer that moves with the cell, which all places of a field share, plus a distance that is fixed
// for the call. So a row costs one address computation for each field, however wide the stencil.
#include "weft/targets/cpu/llvm/memory_access.hpp"

#include <algorithm>
#include <cstddef>

#include "weft/targets/cpu/profile.hpp"

namespace weft::detail {

using llvm::Value;

namespace {

/// Users' memory need not be aligned even to its elements.
constexpr llvm::Align any_alignment{};

constexpr int cache_line = 64;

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
    for (const std::optional<std::int64_t> known : emission.variant.fields[field].strides) {
      const std::size_t offset = offsetof(FieldWords, strides) + values.strides.size() * sizeof(std::int64_t);
      values.strides.push_back(
          known ? static_cast<Value*>(builder_.getInt64(*known * size_of(emission.body.fields[field].dtype)))
                : word(builder_.getInt64Ty(), offset));
    }
  }
  if (emission.variant.prefetch) find_leading_places();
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

Value* MemoryAccess::address(const Place& place) {
  const FieldValues& field = fields_[place.field];
  Place centre = place;
  Index scaled_offsets;
  std::uint64_t displacement = 0;
  for (std::size_t dimension = 0; dimension < place.subscripts.size(); ++dimension) {
    const std::int64_t offset = std::exchange(centre.subscripts[dimension].offset, 0);
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(field.strides[dimension]);
    scaled_offsets.push_back(known != nullptr ? 0 : offset);
    displacement += known != nullptr ? known->getZExtValue() * offset : 0;
  }
  Value* row = emission_.hoisted(Level::row, row_pointers_[centre], [&] { return moved(field.origin, place, false); });
  Value* distance = emission_.hoisted(Level::call, distances_[{place.field, scaled_offsets}], [&] {
    Value* sum = builder_.getInt64(0);
    for (int dimension = 0; dimension < scaled_offsets.size(); ++dimension) {
      sum = builder_.CreateAdd(
          sum, builder_.CreateMul(field.strides[dimension], builder_.getInt64(scaled_offsets[dimension])));
    }
    return sum;
  });
  return builder_.CreatePtrAdd(builder_.CreatePtrAdd(moved(row, place, true), distance),
                               builder_.getInt64(displacement));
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

Value* MemoryAccess::load(const Place& place) {
  const DType type = emission_.body.fields[place.field].dtype;
  Operations& operations = emission_.operations;
  llvm::Type* element = operations.memory_type(type);
  if (!emission_.is_vector(emission_.body.varies(place))) {
    return operations.from_memory(type, builder_.CreateAlignedLoad(element, address(place), any_alignment));
  }
  const int lanes = emission_.variant.lanes;
  const std::optional<std::int64_t> stride = shuffled_stride(place);
  llvm::Type* moved_type = llvm::FixedVectorType::get(element, lanes * std::abs(stride.value_or(1)));
  Value* zeros = llvm::Constant::getNullValue(moved_type);
  Value* mask = emission_.mask != nullptr ? emission_.mask : emission_.splat(builder_.getTrue());
  if (!stride) {
    return operations.from_memory(
        type, builder_.CreateMaskedGather(moved_type, lane_addresses(place), any_alignment, mask, zeros));
  }
  Value* pointer = span_address(place, *stride);
  Value* loaded = emission_.mask == nullptr && *stride <= 1
                      ? static_cast<Value*>(builder_.CreateAlignedLoad(moved_type, pointer, any_alignment))
                      : builder_.CreateMaskedLoad(moved_type, pointer, any_alignment,
                                                  spread(mask, *stride, emission_.splat(builder_.getFalse())), zeros);
  llvm::SmallVector<int> picked;
  for (int lane = 0; lane < lanes; ++lane)
    picked.push_back(*stride < 0 ? lanes - 1 - lane : lane * static_cast<int>(*stride));
  return operations.from_memory(type, *stride == 1 ? loaded : builder_.CreateShuffleVector(loaded, picked));
}

void MemoryAccess::store_lane(const Store& store, Value* pointer, Value* value, Value* condition) {
  const auto write = [&] {
    if (!store.atomic_add) {
      builder_.CreateAlignedStore(value, pointer, any_alignment);
      return;
    }
    const auto addition = value->getType()->isIntegerTy() ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::FAdd;
    builder_.CreateAtomicRMW(addition, pointer, value, {}, llvm::AtomicOrdering::Monotonic);
  };
  condition == nullptr ? write() : emit_if(builder_, condition, write);
}

void MemoryAccess::store(const Store& store, Value* value, Value* condition) {
  const Place& place = emission_.body.places[store.place];
  const DType type = emission_.body.fields[place.field].dtype;
  const int lanes = emission_.variant.lanes;
  value = emission_.operations.to_memory(type, value);
  if (lanes == 1) return store_lane(store, address(place), value, condition);

  Value* mask = condition != nullptr ? condition : emission_.mask;
  if (condition != nullptr && emission_.mask != nullptr) mask = builder_.CreateAnd(condition, emission_.mask);
  if (store.atomic_add) {
    Value* pointers = lane_addresses(place);
    for (int lane = 0; lane < lanes; ++lane) {
      const auto in_lane = [&](Value* vector) {
        return vector == nullptr ? nullptr : builder_.CreateExtractElement(vector, lane);
      };
      store_lane(store, in_lane(pointers), in_lane(value), in_lane(mask));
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

void MemoryAccess::find_leading_places() {
  const Body& body = emission_.body;
  const Variant& variant = emission_.variant;
  // How far along an axis, in its direction of travel, a place lies.
  const auto lead = [&](int place, int axis) {
    std::int64_t sum = 0;
    for (const Subscript& subscript : body.places[place].subscripts)
      sum += std::clamp<std::int64_t>(subscript.scale[axis], -1, 1) * subscript.offset;
    return body.backward && body.is_ordered(axis) ? -sum : sum;
  };
  const auto position = [&](int place) {
    Index result;
    for (const int axis : variant.outer_axes) result.push_back(lead(place, axis));
    return result;
  };
  for (Stream& stream : streams_of(body)) {
    const Place& first = body.places[stream.places.front()];
    bool steady = true;
    for_each_input(first, [&](NodeId id) { steady &= emission_.level_of(body.varies(id)) != Level::cell; });
    const std::int64_t stride = lane_stride(body, variant, first).value_or(0);
    if (variant.fields[stream.field].streamed || !steady || stride < 1 || stride > widest_shuffled_stride) continue;
    // Each of the rows that are computed together has a leading edge of its own.
    std::ranges::stable_sort(stream.places, [&](int a, int b) { return position(b) < position(a); });
    std::vector<std::int64_t> rows;
    for (const int place : stream.places) {
      const std::int64_t row = variant.rows > 1 ? lead(place, variant.row_axis) : 0;
      if (std::ssize(rows) == variant.rows || std::ranges::count(rows, row) > 0) continue;
      rows.push_back(row);
      leading_places_.push_back(place);
    }
  }
}

void MemoryAccess::prefetch() {
  constexpr int into_second_level = 2;
  for (const int id : leading_places_) {
    const Place& place = emission_.body.places[id];
    Value* ahead = builder_.CreatePtrAdd(address(place), fields_[place.field].prefetch_distance);
    const std::int64_t bytes = lane_stride(emission_.body, emission_.variant, place).value_or(1) *
                               emission_.variant.lanes * size_of(emission_.body.fields[place.field].dtype);
    for (std::int64_t line = 0; line < bytes; line += cache_line) {
      builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                               {builder_.CreatePtrAdd(ahead, builder_.getInt64(line)), builder_.getInt32(0),
                                builder_.getInt32(into_second_level), builder_.getInt32(1)});
    }
  }
}

}  // namespace weft::detail
