#include "weft/sim/executors/cpu/window_layout.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/schedule/lay_out.hpp"

namespace weft::detail {
namespace {

std::int64_t whole_lines(std::int64_t bytes) { return (bytes + cache_line - 1) / cache_line * cache_line; }

}  // namespace

std::int64_t line_start(std::int64_t coordinate, DType dtype) {
  const std::int64_t line = cache_line / size_of(dtype);
  return quotient_down(coordinate, line) * line;
}

WindowLayout::WindowLayout(const Plan& plan, const TiledTask& task, const TileGrid& grid)
    : grid_(grid), schedule_(task.schedule), order_(plan.axis_order_for(task.schedule.span.rank())) {
  RollingWindows planned = rolling_windows(plan, task);
  if (schedule_.order == TileOrder::overlapped)
    widen_by_overlap(overlap_.emplace(plan, task, planned), planned.windows);
  for (const RollingWindow& window : planned.windows) windows_.push_back(shaped(window, plan.fields[window.field]));
  place_windows();
  int parts = 0;
  for_each_part(plan, task, task.schedule.steps(),
                [&](const ChainLink& link, std::size_t, const TilePart& part, const auto&) {
                  for (const FieldAccess& access : link.kernel()->accesses) {
                    const auto number = planned.numbers.find({&part, access.field});
                    if (number == planned.numbers.end()) continue;
                    parts_[&part].number = parts;
                    parts_[&part].by_field[access.field] = number->second;
                    if (access.writes()) parts_[&part].stores.push_back(store_of(access, part, number->second));
                  }
                  ++parts;
                });
}

/// Along the march, a thread starts with the tiles before its first, so a ring needs no more layers.
void WindowLayout::widen_by_overlap(const Overlap& overlap, std::vector<RollingWindow>& windows) const {
  for (const int axis : schedule_.axes) {
    for (std::int64_t place = 1; axis != grid_.march_axis() && place < grid_.count(axis); ++place) {
      const Overlap::Depths depths = overlap.below(axis, grid_.edge(axis, place));
      for (std::size_t number = 0; number < windows.size(); ++number)
        windows[number].below[axis] = std::min(windows[number].below[axis], -depths.touched[number]);
    }
  }
}

PlacedWindow WindowLayout::shaped(const RollingWindow& window, const FieldPlan& field) const {
  PlacedWindow placed{window, {.dtype = field.dtype, .box = window.cells, .strides = window.below}};
  Buffer& buffer = placed.buffer;
  const std::int64_t line = cache_line / size_of(field.dtype);
  std::int64_t stride = 1;
  for (int level = 0; level < order_.size(); ++level) {
    const auto axis = static_cast<int>(order_[level]);
    const bool is_fastest = level == 0;
    if (is_fastest) buffer.box.lower[axis] = line_start(buffer.box.lower[axis], field.dtype);
    const std::int64_t reach =
        grid_.widest(axis) + window.above[axis] - window.below[axis] + (is_fastest ? line - 1 : 0);
    if (reach < buffer.box.extent(axis)) {
      const bool is_ring =
          axis == grid_.march_axis() && !schedule_.is_independent() && window.above[axis] > window.below[axis];
      is_ring ? void(placed.cached = {axis, reach}) : void(placed.follows |= with_axis(axis));
      buffer.box.upper[axis] = buffer.box.lower[axis] + reach;
    }
    buffer.strides[axis] = stride;
    // An odd number of lines spreads rows and layers over the sets of a cache.
    stride = (((stride * buffer.box.extent(axis) + line - 1) / line) | 1) * line;
  }
  placed.component_stride = stride;
  const Index& components = field.field.options().components;
  stride *= field.components();
  placed.bytes = stride * size_of(field.dtype);
  for (const std::int64_t count : components) {
    buffer.box.lower.push_back(0);
    buffer.box.upper.push_back(count);
    buffer.strides.push_back(stride /= count);
  }
  buffer.ghost = Index::filled(buffer.dimensions(), 0);
  return placed;
}

/// Windows that keep nothing for the next tile use one another's memory in turn.
void WindowLayout::place_windows() {
  const int march = grid_.march_axis();
  std::vector<PlacedWindow*> passing;
  for (PlacedWindow& window : windows_) {
    if (window.above[march] == window.below[march]) {
      passing.push_back(&window);
    } else {
      window.start = std::exchange(thread_bytes_, thread_bytes_ + window.bytes);
    }
  }
  const std::int64_t base = thread_bytes_;
  std::map<std::int64_t, const PlacedWindow*> in_use;  // by start
  for (PlacedWindow* window : passing) {
    std::erase_if(in_use, [&](const auto& entry) { return entry.second->last < window->first; });
    window->start = base;
    for (const auto& [start, other] : in_use) {
      if (window->start + window->bytes <= start) break;
      window->start = start + other->bytes;
    }
    in_use.emplace(window->start, window);
    thread_bytes_ = std::max(thread_bytes_, window->start + window->bytes);
  }
}

WindowStore WindowLayout::store_of(const FieldAccess& access, const TilePart& part, int window) {
  const PlacedWindow& placed = windows_[window];
  WindowStore store{.window = window,
                    .first_component = access.first_component,
                    .components = access.end_component - access.first_component,
                    .elements = moved(part.box, *access.offset),
                    .shift = moved({*access.offset, *access.offset}, opposite(part.skew)).lower};
  const int rank = part.box.rank();
  for (int axis = 0; axis < rank; ++axis) {
    const bool has_neighbours =
        schedule_.order == TileOrder::skewed && axis != grid_.march_axis() && grid_.count(axis) > 1;
    store.depth.push_back(has_neighbours ? store.shift[axis] - placed.below[axis] : 0);
  }
  for (int across = 0; across < rank; ++across) {
    if (store.depth[across] == 0) continue;
    HandOver hand_over{.axis = across, .start = edge_bytes_};
    std::int64_t elements = store.components;
    std::int64_t slots = 1;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t width = store.depth[axis] + (axis == across ? 0 : grid_.widest(axis));
      elements *= std::min(width, store.elements.extent(axis));
      const std::int64_t first = grid_.place_nearest(axis, store.elements.lower[axis] - store.shift[axis]);
      const std::int64_t last =
          grid_.place_nearest(axis, store.elements.upper[axis] - 1 - store.shift[axis] + store.depth[axis]);
      hand_over.first_place.push_back(first);
      hand_over.slot_strides.push_back(axis == across ? 0 : std::exchange(slots, slots * (last - first + 1)));
    }
    hand_over.slot_bytes = whole_lines(elements * size_of(placed.buffer.dtype));
    edge_bytes_ += slots * hand_over.slot_bytes;
    store.hand_overs.push_back(hand_over);
  }
  return store;
}

const PartWindows* WindowLayout::of(const TilePart& part) const {
  const auto found = parts_.find(&part);
  return found == parts_.end() ? nullptr : &found->second;
}

void WindowLayout::reserve(int threads) {
  if (threads <= threads_) return;
  memory_ = std::make_unique<HostMemory>(threads * thread_bytes_);
  if (!edges_) edges_ = std::make_unique<HostMemory>(edge_bytes_);
  threads_ = threads;
}

}  // namespace weft::detail
