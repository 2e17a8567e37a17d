#include "weft/plan/schedule/stencil_reach.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

void add_load(NodeId load, const Index& offset, StencilReach::Stream& stream, StencilReach& reach) {
  const StencilReach::Offset at{static_cast<int>(offset[0]), offset.size() == 3 ? static_cast<int>(offset[1]) : 0,
                                static_cast<int>(offset[offset.size() - 1])};
  stream.loads.emplace(at, load);
  for (int axis = 0; axis < 3; ++axis) {
    reach.below[axis] = std::max(reach.below[axis], -at[axis]);
    reach.above[axis] = std::max(reach.above[axis], at[axis]);
  }
  const bool is_shared = at[0] != 0 || at[1] != 0;
  if (is_shared) stream.shared_plane = std::max(stream.shared_plane.value_or(at[2]), at[2]);
  reach.lag = std::max(reach.lag, at[2] + (is_shared ? 1 : 0));
}

}  // namespace

StencilReach stencil_reach(const Body& body, const FusedSteps& fused) {
  StencilReach reach;
  const std::vector<NodeId> nodes = reachable(body, effect_roots(body));
  for (const Store& store : body.stores) {
    const Place& target = body.places[store.place];
    const auto pair = std::ranges::find(fused.pairs, body.fields[target.field].field, &std::pair<Field, Field>::second);
    StencilReach::Stream stream{
        .source = static_cast<int>(std::ranges::find(body.fields, pair->first, &FieldUse::field) - body.fields.begin()),
        .target = target.field,
        .component = *fixed_component(body, target),
        .value = store.value};
    for (const NodeId id : nodes) {
      if (body[id].op != Op::load) continue;
      const Place& place = body.places[body[id].index()];
      if (place.field == stream.source && fixed_component(body, place) == stream.component)
        add_load(id, *fixed_offset(body, place), stream, reach);
    }
    reach.streams.push_back(std::move(stream));
  }
  return reach;
}

}  // namespace weft::detail
