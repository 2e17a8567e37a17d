#include "weft/targets/cpu/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace weft::detail {
namespace {

std::int64_t tiles_of(std::int64_t whole, std::int64_t size) { return (whole + size - 1) / size; }

/// Up to this many passes over the same elements stay with one thread, which then reads them from memory once.
constexpr std::int64_t most_passes_kept_together = 64;

}  // namespace

Tiling::Tiling(const Body& body, const Profile& profile, const Variant& variant, const Box& cells,
               const TilingGoals& goals)
    : cells_(cells) {
  std::vector<int> nest = variant.outer_axes;
  for (const int axis : {variant.lane_axis, variant.march_axis}) {
    if (axis != no_axis) nest.push_back(axis);
  }
  for (const int axis : nest) {
    const std::int64_t along_lanes = variant.segments > 1 ? variant.segments * segment_cells : variant.lanes;
    const std::int64_t together = axis == variant.lane_axis ? along_lanes : axis == variant.row_axis ? variant.rows : 1;
    const std::int64_t grain = body.ranges[axis].step * together;
    const std::int64_t grains = tiles_of(cells.extent(axis), grain);
    Cut& cut = cuts_.emplace_back(Cut{axis, grain, grains, body.is_ordered(axis) ? 1 : grains});
    if (!goals.block.empty() && goals.block[axis] > 0)
      cut.tiles = std::min(cut.most, tiles_of(grains, tiles_of(goals.block[axis], grain)));
  }
  if (goals.block.empty()) fit_cache(body, profile, goals.cache_bytes);
  // The tiles of a triangle differ in work, so there are more of them, for threads to take as they come.
  const bool uneven = goals.pieces > 1 && body.has_dependent_range() && body.reductions.empty();
  if (goals.pieces > 1) share_out(uneven ? 8 * goals.pieces : goals.pieces);
  for (const Cut& cut : cuts_) count_ *= cut.tiles;
}

/// A layer that a stencil or a broadcast reads again is still in cache if the axes inside that loop are short enough.
void Tiling::fit_cache(const Body& body, const Profile& profile, std::int64_t cache_bytes) {
  const auto widest_span = [&](int axis) {
    std::int64_t span = 1;
    for (const Stream& stream : profile.streams) span = std::max(span, stream.span[axis]);
    return span;
  };
  const auto varies_of = [&](const Stream& stream) { return body.varies(body.places[stream.places.front()]); };
  const auto repeats_a_layer = [&](const Cut& outer) {
    return std::ranges::any_of(profile.streams, [&](const Stream& stream) {
      const auto moves = [&](const Cut& cut) {
        return cut.grains == 1 || (varies_of(stream) & with_axis(cut.axis)) != 0;
      };
      return !moves(outer) && std::all_of(&outer + 1, &std::as_const(cuts_).back() + 1, moves);
    });
  };
  const auto reused = std::ranges::find_if(
      cuts_, [&](const Cut& cut) { return cut.grains > 1 && (widest_span(cut.axis) > 1 || repeats_a_layer(cut)); });
  if (reused == cuts_.end()) return;
  double bytes = 0;
  for (const Stream& stream : profile.streams) {
    const std::int64_t layers = stream.span[reused->axis] + reused->grain / body.ranges[reused->axis].step - 1;
    const bool has_row_per_pass =
        (varies_of(stream) & with_any_bound_index) != 0 && (varies_of(stream) & with_axis(cuts_.back().axis)) != 0;
    bytes += static_cast<double>(layers) * (has_row_per_pass ? profile.longest_loop : 1) *
             size_of(body.fields[stream.field].dtype);
  }
  for (auto cut = reused + 1; cut != cuts_.end(); ++cut) bytes *= static_cast<double>(cells_.extent(cut->axis));
  for (auto cut = reused + 1; cut != cuts_.end() && bytes > static_cast<double>(cache_bytes); ++cut) {
    // Short rows lose the prefetchers, and thin blocks are mostly halo.
    const std::int64_t shortest = cut + 1 == cuts_.end() ? 1024 : 8 * widest_span(cut->axis);
    const std::int64_t most = std::clamp<std::int64_t>(cells_.extent(cut->axis) / shortest, 1, cut->most);
    cut->tiles = static_cast<std::int64_t>(
        std::min(std::ceil(bytes / static_cast<double>(cache_bytes)), static_cast<double>(most)));
    bytes /= static_cast<double>(cut->tiles);
    if (cut->tiles > 1 && reused->grains <= most_passes_kept_together && repeats_a_layer(*reused)) reused->most = 1;
  }
}

void Tiling::share_out(std::int64_t pieces) {
  // One axis is enough if its pieces come out nearly equal.
  for (Cut& cut : cuts_) {
    const std::int64_t tiles = tiles_of(cut.tiles, pieces) * pieces;
    if (tiles > cut.most || 8 * tiles * tiles_of(cut.grains, tiles) > 9 * cut.grains) continue;
    cut.tiles = tiles;
    return;
  }
  // Otherwise many small tiles even out.
  std::int64_t wanted = 8 * pieces;
  for (Cut& cut : cuts_) {
    cut.tiles = std::max(cut.tiles, std::min(cut.most, wanted));
    wanted = tiles_of(wanted, cut.tiles);
  }
}

Box Tiling::operator[](std::int64_t number) const {
  Box tile = cells_;
  for (const Cut& cut : std::views::reverse(cuts_)) {
    if (cut.tiles == 1) continue;
    const std::int64_t position = number % cut.tiles;
    number /= cut.tiles;
    const auto edge = [&](std::int64_t at) {
      const std::int64_t grains = cut.grains / cut.tiles * at + std::min(at, cut.grains % cut.tiles);
      return std::min(cells_.lower[cut.axis] + grains * cut.grain, cells_.upper[cut.axis]);
    };
    tile.lower[cut.axis] = edge(position);
    tile.upper[cut.axis] = edge(position + 1);
  }
  return tile;
}

}  // namespace weft::detail
