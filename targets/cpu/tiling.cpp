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

/// A share that reads this part more than its own cells is as good as any.
constexpr double negligible_halo = 0.125;

constexpr std::int64_t small_tiles_per_share = 8;

std::int64_t widest_span(const Profile& profile, int axis) {
  std::int64_t span = 1;
  for (const Stream& stream : profile.streams) span = std::max(span, stream.span[axis]);
  return span;
}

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
    Cut& cut =
        cuts_.emplace_back(Cut{axis, grain, grains, body.is_ordered(axis) ? 1 : grains, widest_span(profile, axis)});
    if (!goals.block.empty() && goals.block[axis] > 0)
      cut.tiles = std::min(cut.most, tiles_of(grains, tiles_of(goals.block[axis], grain)));
  }
  if (goals.block.empty()) fit_cache(body, profile, goals.cache_bytes);
  const ThreadShares& shares = goals.shares;
  const bool is_even =
      (shares.from_memory && share_two_axes(shares.count)) || shares.count == 1 || share_one_axis(shares.count);
  if (!is_even) cut_small(shares.count * std::clamp<std::int64_t>(shares.most_tiles, 1, small_tiles_per_share));
  subdivide(tiles_of(std::int64_t{shares.count} * shares.least_tiles, count_tiles()));
  count_ = count_tiles();
}

/// A layer that a stencil or a broadcast reads again is still in cache if the axes inside that loop are short enough.
void Tiling::fit_cache(const Body& body, const Profile& profile, std::int64_t cache_bytes) {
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
      cuts_, [&](const Cut& cut) { return cut.grains > 1 && (cut.span > 1 || repeats_a_layer(cut)); });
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
    // Short rows lose the prefetchers. Thin blocks are mostly halo, which only pays if they then come close to fitting.
    const double needed = std::ceil(bytes / static_cast<double>(cache_bytes));
    const auto most_of = [&](std::int64_t shortest) {
      return static_cast<double>(std::clamp<std::int64_t>(cells_.extent(cut->axis) / shortest, 1, cut->most));
    };
    const double thin = most_of(4 * cut->span);
    const double most = cut + 1 == cuts_.end() ? most_of(1024) : needed <= 1.5 * thin ? thin : most_of(8 * cut->span);
    cut->tiles = static_cast<std::int64_t>(std::min(needed, most));
    bytes /= static_cast<double>(cut->tiles);
    if (cut->tiles > 1 && reused->grains <= most_passes_kept_together && repeats_a_layer(*reused)) reused->most = 1;
  }
}

/// Many threads make thin slabs, which are mostly halo. Several threads then share each slab.
bool Tiling::share_two_axes(std::int64_t shares) {
  if (cuts_.size() < 3) return false;
  Cut& outer = cuts_[0];
  Cut& inner = cuts_[1];
  const auto halo = [&](const Cut& cut, std::int64_t tiles) {
    return static_cast<double>((cut.span - 1) * (tiles - 1)) / static_cast<double>(cells_.extent(cut.axis));
  };
  if (outer.tiles > 1 || halo(outer, shares) <= negligible_halo) return false;
  for (std::int64_t slabs = std::min(shares, outer.most); slabs > 0; --slabs) {
    if (shares % slabs != 0) continue;
    const std::int64_t tiles = tiles_of(inner.tiles, shares / slabs) * (shares / slabs);
    if (tiles > inner.most) break;
    if (halo(outer, slabs) > std::max(negligible_halo, halo(inner, tiles))) continue;
    outer.tiles = slabs;
    inner.tiles = tiles;
    return true;
  }
  return false;
}

/// One axis is enough if its pieces come out nearly equal.
bool Tiling::share_one_axis(std::int64_t shares) {
  for (Cut& cut : cuts_) {
    const std::int64_t tiles = tiles_of(cut.tiles, shares) * shares;
    if (tiles > cut.most || 8 * tiles * tiles_of(cut.grains, tiles) > 9 * cut.grains) continue;
    cut.tiles = tiles;
    return true;
  }
  return false;
}

/// Many small tiles even out.
void Tiling::cut_small(std::int64_t wanted) {
  for (Cut& cut : cuts_) {
    cut.tiles = std::max(cut.tiles, std::min(cut.most, wanted));
    wanted = tiles_of(wanted, cut.tiles);
  }
}

void Tiling::subdivide(std::int64_t parts) {
  const auto cut = std::ranges::find_if(cuts_, [](const Cut& some) { return some.most >= 2 * some.tiles; });
  if (cut != cuts_.end()) parts_ = cut->parts = std::min(parts, cut->most / cut->tiles);
}

std::int64_t Tiling::count_tiles() const {
  // A kernel is also scheduled for its fields' fixed shapes, which may hold more cells than any array can.
  constexpr __int128 most = std::int64_t{1} << 62;
  __int128 product = parts_;
  for (const Cut& cut : cuts_) product = std::min(product * cut.tiles, most);
  return static_cast<std::int64_t>(product);
}

Box Tiling::operator[](std::int64_t number) const {
  Box tile = cells_;
  const std::int64_t part = number % parts_;
  number /= parts_;
  for (const Cut& cut : std::views::reverse(cuts_)) {
    const std::int64_t pieces = cut.tiles * cut.parts;
    if (pieces == 1) continue;
    const std::int64_t position = number % cut.tiles * cut.parts + part % cut.parts;
    number /= cut.tiles;
    const auto edge = [&](std::int64_t at) {
      const auto grains = static_cast<std::int64_t>(static_cast<__int128>(cut.grains) * at / pieces);
      return std::min(cells_.lower[cut.axis] + grains * cut.grain, cells_.upper[cut.axis]);
    };
    tile.lower[cut.axis] = edge(position);
    tile.upper[cut.axis] = edge(position + 1);
  }
  return tile;
}

}  // namespace weft::detail
