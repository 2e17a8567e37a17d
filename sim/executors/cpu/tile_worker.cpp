#include "weft/sim/executors/cpu/tile_worker.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/check_call.hpp"

namespace weft::detail {
namespace {

/// Cuts the box to the part's cells between two coordinates of tiles. Returns whether any are left.
bool clip(Box& box, const ReadyPart& part, int axis, std::int64_t lower, std::int64_t upper) {
  const auto first_from = [&, scale = part.scale[axis]](std::int64_t edge) {
    return scale == 1 ? edge - part.skew[axis] : quotient_down(edge - part.skew[axis] - 1, scale) + 1;
  };
  box.lower[axis] = std::max(part.cells.lower[axis], first_from(lower));
  box.upper[axis] = std::min(part.cells.upper[axis], first_from(upper));
  return box.lower[axis] < box.upper[axis];
}

std::int64_t depth_of(const ReadyPart& part, const Overlap::Depths& depths) {
  return part.windows == nullptr || depths.computed.empty() ? 0 : depths.computed[part.windows->number];
}

}  // namespace

TileWorker::TileWorker(const TileGrid& grid, const WindowLayout& layout, const TileWork& work, int thread)
    : grid_(grid), layout_(layout), work_(work), windows_(layout, grid, thread), fields_(work.parts.size()) {}

void TileWorker::enter(std::int64_t column, std::int64_t position, std::span<Total> totals) {
  totals_ = totals;
  if (column == column_ && position == position_ + 1) return;
  if (column != column_) {
    column_ = column;
    find_active_parts();
  }
  if (const std::optional<Overlap>& overlap = layout_.overlap()) fill_windows(*overlap, position);
}

void TileWorker::find_active_parts() {
  move_to(0);
  std::vector<Overlap::Depths> depths(tile_.rank());
  if (const std::optional<Overlap>& overlap = layout_.overlap()) {
    for (int axis = 0; axis < tile_.rank(); ++axis) {
      if (axis != grid_.march_axis()) depths[axis] = overlap->below(axis, tile_.lower[axis]);
    }
  }
  active_.assign(grid_.slices() > 1 ? work_.step_ends.size() : 1, {});
  for (std::size_t number = 0, turn = 0; number < work_.parts.size(); ++number) {
    while (turn + 1 < active_.size() && number >= work_.step_ends[turn]) ++turn;
    const ReadyPart& part = work_.parts[number];
    Box box = part.cells;
    for (int axis = 0; part.rows.empty() && axis < box.rank(); ++axis) {
      if (axis != grid_.march_axis())
        clip(box, part, axis, tile_.lower[axis] - depth_of(part, depths[axis]), tile_.upper[axis]);
    }
    const bool has_cells = !box.empty();
    const bool has_edges = part.windows != nullptr && windows_.has_edges(*part.windows);
    if (has_cells || has_edges) active_[turn].push_back({&part, box, has_cells, has_edges});
  }
}

/// Runs as much of the tiles before that one as it will read.
void TileWorker::fill_windows(const Overlap& overlap, std::int64_t position) {
  const int march = grid_.march_axis();
  const std::int64_t edge = grid_.edge(march, position);
  const Overlap::Depths depths = overlap.below(march, edge);
  for (std::int64_t before = grid_.place_nearest(march, edge - std::ranges::max(depths.computed)); before < position;
       ++before) {
    move_to(before);
    for (ActivePart& active : active_.front())
      run_within(active, std::max(tile_.lower[march], edge - depth_of(*active.part, depths)));
  }
}

void TileWorker::run(std::int64_t position, std::size_t turn) {
  move_to(position);
  for (ActivePart& active : active_[turn]) {
    const ReadyPart* part = active.part;
    if (active.has_edges) windows_.take_edges(*part->windows);
    if (!part->rows.empty()) {
      const auto rows =
          std::ranges::equal_range(part->rows, column_ * grid_.length() + position, {}, &ListedRows::tile);
      for (const ListedRows& some : rows) call(active, {{some.begin}, {some.end}});
    } else if (active.has_cells) {
      run_within(active, tile_.lower[grid_.march_axis()]);
    }
    if (active.has_edges) windows_.leave_edges(*part->windows);
  }
}

void TileWorker::move_to(std::int64_t position) {
  position_ = position;
  const Index place = grid_.place(column_, position);
  tile_ = grid_.tile(place);
  windows_.move_to(place, tile_);
}

/// The part's cells in the current tile, from that coordinate along the march.
void TileWorker::run_within(ActivePart& active, std::int64_t lower) {
  const ReadyPart& part = *active.part;
  const int march = grid_.march_axis();
  if (lower >= tile_.upper[march] || !clip(active.box, part, march, lower, tile_.upper[march])) return;
  const Box cells = part_within(part.function->body(), part.cells, active.box);
  if (!cells.empty()) call(active, cells);
}

void TileWorker::call(ActivePart& active, const Box& cells) {
  const ReadyPart& part = *active.part;
  const FloatModeScope mode(part.function->config().flush_denormals);
  const std::size_t reductions = part.function->body().reductions.size();
  const std::span<Total> totals =
      part.first_total < 0 ? std::span<Total>() : totals_.subspan(part.first_total, reductions);
  TileLaunch::Fields& fields = fields_[&part - work_.parts.data()];
  for (const auto& [position, window] : part.scratch) {
    if (active.is_placed && (layout_.windows()[window].follows & with_axis(grid_.march_axis())) == 0) continue;
    Buffer buffer = windows_.buffer(window);
    for (int axis = 0; axis < part.image.size(); ++axis) {
      buffer.box.lower[axis] -= part.image[axis];
      buffer.box.upper[axis] -= part.image[axis];
    }
    part.launch->replace(fields, position, buffer);
  }
  active.is_placed = true;
  part.launch->run_part(cells, part.scalars, totals, fields);
}

}  // namespace weft::detail
