#include "weft/targets/cpu/pieces.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/kernel/binned_sum.hpp"
#include "weft/ir/passes/field_reductions.hpp"

namespace weft::detail {
namespace {

/// A tile of fewer cells spends much of its time on calls. This many tiles are enough for any team.
constexpr std::int64_t cells_worth_a_tile = 1 << 13;
constexpr std::int64_t enough_tiles = 256;

/// The cells of an element that pay for a call of their own, and those that pay for a partial result.
constexpr std::int64_t cells_worth_a_call = 256;
constexpr std::int64_t cells_worth_a_partial = 64;

/// Shorter rows of an element are a few cache lines each, and its neighbours are better read along with them.
constexpr std::int64_t shortest_own_row = 32;

/// Elements of a group that lie side by side. Shorter runs lose the prefetchers, and more leave the core's cache.
constexpr std::int64_t shortest_run = 1 << 9;
constexpr std::int64_t largest_group = 1 << 13;

/// What the partial result of a binned sum costs, in those of other reductions.
constexpr std::int64_t weight_of_bins = 4;

std::int64_t parts_needed(std::int64_t whole, std::int64_t size) { return (whole + size - 1) / size; }

}  // namespace

Pieces::Pieces(const Body& pass, const Box& cells, const CpuSchedule& plain, const Index& block) : cells_(cells) {
  std::vector<int> axes = plain.variant.outer_axes;
  axes.push_back(plain.variant.lane_axis);
  std::int64_t elements = 1;
  std::int64_t depth = 1;
  for (const int axis : std::views::reverse(axes)) {
    const std::int64_t step = pass.ranges[axis].step;
    const Cut cut{axis, (reduced_axes(pass) & with_axis(axis)) != 0, step, parts_needed(cells.extent(axis), step)};
    (cut.reduced ? depth : elements) *= cut.count;
    cuts_.push_back(cut);
  }
  by_element_ = cuts_.front().reduced && depth >= cells_worth_a_call && first_run(true) >= shortest_own_row;

  const std::int64_t tiles = std::clamp<std::int64_t>(elements * depth / cells_worth_a_tile, 1, enough_tiles);
  const std::int64_t run = by_element_ ? 1 : std::min(first_run(false), shortest_run);
  const bool has_bins = std::ranges::count(pass.stores, std::optional(Combine::binned_sum), &Store::combine) > 0;
  const std::int64_t weight = has_bins ? weight_of_bins : 1;
  // Uneven cuts leave a piece up to four times its share of the cells.
  const std::int64_t fewest = has_bins ? parts_needed(depth, BinnedSum::most_uncarried_terms / 4) : 1;
  cut_pieces(std::max(std::min(tiles / parts_needed(elements, run), depth / (weight * cells_worth_a_partial)), fewest));

  // Long runs are worth more than many groups, unless the cells take so long that the plain schedule cuts finer.
  const std::int64_t groups =
      parts_needed(std::max(tiles / 2, std::min(plain.tiling.count(), enough_tiles / 2)), pieces_);
  const std::int64_t smallest = plain.tiling.count() > tiles ? std::min<std::int64_t>(run, plain.variant.lanes) : run;
  cut_groups(std::clamp(parts_needed(elements, groups), smallest, largest_group / weight), block);
}

/// The cells along the fastest axes that are reduced, or are not, up to the next one of the other kind.
std::int64_t Pieces::first_run(bool reduced) const {
  std::int64_t cells = 1;
  for (auto cut = std::ranges::find(cuts_, reduced, &Cut::reduced); cut != cuts_.end() && cut->reduced == reduced;
       ++cut)
    cells *= cut->count;
  return cells;
}

void Pieces::cut_pieces(std::int64_t wanted) {
  for (Cut& cut : std::views::reverse(cuts_)) {
    if (!cut.reduced) continue;
    cut.parts = std::clamp<std::int64_t>(wanted / pieces_, 1, cut.count);
    pieces_ *= cut.parts;
  }
}

/// The partial results have room for every coordinate, so a step counts toward the `elements` of a group.
void Pieces::cut_groups(std::int64_t elements, const Index& block) {
  for (Cut& cut : cuts_) {
    if (cut.reduced) continue;
    const std::int64_t coordinates = !block.empty() && block[cut.axis] > 0 ? block[cut.axis] : elements;
    const std::int64_t size = std::clamp<std::int64_t>(coordinates / cut.step, 1, cut.count);
    cut.parts = parts_needed(cut.count, size);
    groups_ *= cut.parts;
    elements /= (size - 1) * cut.step + 1;
  }
}

Box Pieces::tile(std::int64_t group, std::int64_t piece) const {
  Box tile = cells_;
  for (const Cut& cut : cuts_) {
    std::int64_t& number = cut.reduced ? piece : group;
    const auto edge = [&](std::int64_t part) {
      const auto position = static_cast<std::int64_t>(static_cast<__int128>(cut.count) * part / cut.parts);
      return cells_.lower[cut.axis] + position * cut.step;
    };
    tile.lower[cut.axis] = edge(number % cut.parts);
    tile.upper[cut.axis] = edge(number % cut.parts + 1) - cut.step + 1;
    number /= cut.parts;
  }
  return tile;
}

Index Pieces::partial_strides() const {
  Index by_axis = Index::filled(cells_.rank(), 0);
  std::int64_t size = 1;
  for (const Cut& cut : cuts_) {
    if (cut.reduced) continue;
    by_axis[cut.axis] = size;
    size *= (parts_needed(cut.count, cut.parts) - 1) * cut.step + 1;
  }
  Index strides;
  for (const std::int64_t stride : by_axis) {
    if (stride != 0) strides.push_back(stride);
  }
  // No two pieces share a cache line, whatever the type.
  strides.push_back((parts_needed(size, cache_line) + 1) * cache_line);
  return strides;
}

}  // namespace weft::detail
