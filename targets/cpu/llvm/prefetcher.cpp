#include "weft/targets/cpu/llvm/prefetcher.hpp"

#include <algorithm>

#include "weft/targets/cpu/profile.hpp"

namespace weft::detail {

using llvm::Value;

namespace {

/// How many rows of an index list lie between a cell's prefetch and its use.
constexpr int listed_cells_ahead = 48;

/// A stream that advances by fewer bytes would ask for each line too often, and the hardware keeps up with it.
constexpr int least_advance = 8;

std::int64_t advance_in_bytes(const Emission& emission, const Place& place) {
  return lane_stride(emission.body, emission.variant, place).value_or(0) * emission.variant.lanes *
         size_of(emission.body.fields[place.field].dtype);
}

}  // namespace

Prefetcher::Prefetcher(Emission& emission, MemoryAccess& memory, NodeEmitter& nodes)
    : emission_(emission), memory_(memory), nodes_(nodes) {
  const Body& body = emission.body;
  const Variant& variant = emission.variant;
  if (!variant.prefetch) return;
  for (const Stream& stream : streams_of(body)) {
    const Place& first = body.places[stream.places.front()];
    Varies inputs = 0;
    bool steady = true;
    for_each_input(first, [&](NodeId id) {
      inputs |= body.varies(id);
      steady &= emission.level_of(body.varies(id)) != Level::cell;
    });
    // A later row has not passed its checks yet, so nothing may be loaded from where it points.
    const Varies unknown = with_any_bound_index | (body.row_checks.empty() ? 0 : with_data);
    if (body.index_list && variant.lanes == 1 && (inputs & (with_list | unknown)) == with_list) {
      listed_places_.push_back(stream.places.front());
    }
    const FieldVariant& field = variant.fields[stream.field];
    if (steady && field.needs_fetching() && advance_in_bytes(emission, first) >= least_advance &&
        lane_stride(body, variant, first) <= widest_shuffled_stride) {
      add_leading_places(stream.places);
    }
  }
}

void Prefetcher::add_leading_places(std::vector<int> places) {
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
    return std::pair(result, -place);
  };
  // Each of the rows or segments that are computed together has a leading edge of its own.
  std::ranges::sort(places, std::greater{}, position);
  std::vector<std::int64_t> rows;
  for (const int place : places) {
    const std::int64_t row = variant.rows > 1 ? lead(place, variant.row_axis)
                             : variant.segments > 1
                                 ? (lead(place, variant.lane_axis) + segment_cells / 2) / segment_cells
                                 : 0;
    if (std::ssize(rows) == variant.rows * variant.segments || std::ranges::count(rows, row) > 0) continue;
    rows.push_back(row);
    leading_places_.push_back(place);
  }
}

void Prefetcher::emit(Value* row_end) {
  emit_share(0, 1);
  if (!listed_places_.empty()) fetch_listed_cell(row_end);
}

void Prefetcher::emit_share(std::size_t share, std::size_t shares) {
  IrBuilder& builder = emission_.builder;
  for (std::size_t k = share; k < leading_places_.size(); k += shares) {
    const Place& place = emission_.body.places[leading_places_[k]];
    Value* ahead = builder.CreatePtrAdd(memory_.address(place), memory_.prefetch_distance(place.field));
    for (std::int64_t line = 0; line < advance_in_bytes(emission_, place); line += cache_line)
      fetch(builder.CreatePtrAdd(ahead, builder.getInt64(line)));
  }
}

/// No hardware can guess these addresses, so they are computed twice. The later row is a cell, so its loads are safe.
void Prefetcher::fetch_listed_cell(Value* row_end) {
  const Body& body = emission_.body;
  IrBuilder& builder = emission_.builder;
  Value*& row = emission_.coordinates[emission_.variant.lane_axis];
  Value* const current = row;
  row = builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                                      builder.CreateAdd(current, builder.getInt64(listed_cells_ahead)),
                                      builder.CreateSub(row_end, builder.getInt64(1)));
  std::vector<NodeId> roots;
  for (const int place : listed_places_) for_each_input(body.places[place], [&](NodeId id) { roots.push_back(id); });
  for (const NodeId id : evaluation_order(body, roots)) {
    if (emission_.level_of(body.varies(id)) == Level::cell) nodes_.emit(id);
  }
  for (const int place : listed_places_) fetch(memory_.address(body.places[place]));
  row = current;
}

void Prefetcher::fetch(Value* address) {
  constexpr int into_second_level = 2;
  IrBuilder& builder = emission_.builder;
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                          {address, builder.getInt32(0), builder.getInt32(into_second_level), builder.getInt32(1)});
}

}  // namespace weft::detail
