#include "weft/plan/schedule/tile_edges.hpp"

#include <algorithm>

#include "weft/ir/access/boxes.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/schedule/tile_shape.hpp"

namespace weft::detail {
namespace {

/// The parts of stages, without those that run over lists, from the given step on.
std::vector<TilePart> working_parts(const TiledTask& tiled, int first_step) {
  std::vector<TilePart> result;
  const std::vector<ChainLink> links = links_of(tiled.body);
  for (int step = first_step; step < tiled.schedule.steps(); ++step) {
    for (std::size_t position = 0; position < links.size(); ++position) {
      const KernelTask* kernel = links[position].kernel();
      if (kernel == nullptr || !kernel->is_bulk()) continue;
      result.insert(result.end(), tiled.schedule.parts[step][position].begin(),
                    tiled.schedule.parts[step][position].end());
    }
  }
  return result;
}

double cells_below(const std::vector<TilePart>& parts, int axis, std::int64_t edge) {
  double cells = 0;
  for (const TilePart& part : parts) {
    const std::int64_t end = quotient_down(edge - part.skew[axis] - 1, part.scale[axis]) + 1;
    const std::int64_t layers = std::min(end, part.box.upper[axis]) - part.box.lower[axis];
    if (layers > 0) cells += static_cast<double>(with_range(part.box, axis, 0, layers).cells());
  }
  return cells;
}

}  // namespace

std::vector<std::int64_t> tile_edges(const TiledTask& tiled, const TileSize& size, int axis) {
  const std::int64_t width = size.shape[axis];
  const std::int64_t end = tiled.schedule.span.upper[axis];
  std::vector edges{tiled.schedule.span.lower[axis]};
  Box last_step = with_range(tiled.schedule.span, 0, 0, 0);
  for (const TilePart& part : working_parts(tiled, tiled.schedule.steps() - 1))
    last_step = hull(last_step, part.scaled_box());
  const bool is_slowest = axis == tiled.schedule.axes.back();

  if (width == 0) {
    edges.push_back(end);
  } else if (tiled.schedule.is_independent() || is_slowest || last_step.empty()) {
    while (edges.size() == 1 || edges.back() < end) edges.push_back(edges.back() + width);
  } else {
    const std::vector<TilePart> parts = working_parts(tiled, tiled.schedule.steps() - size.steps);
    const std::int64_t count = even_tile_count(last_step.extent(axis), width);
    const double share = cells_below(parts, axis, end) / static_cast<double>(count);
    for (std::int64_t tile = 1; tile < count; ++tile) {
      std::int64_t low = edges.back() + 1;
      for (std::int64_t high = end; low < high;) {
        const std::int64_t middle = low + (high - low) / 2;
        cells_below(parts, axis, middle) < share* static_cast<double>(tile) ? low = middle + 1 : high = middle;
      }
      if (low < end) edges.push_back(low);
    }
    edges.push_back(end);
  }
  return edges;
}

}  // namespace weft::detail
