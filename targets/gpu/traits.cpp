#include "weft/targets/gpu/traits.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/cost/operation_cost.hpp"
#include "weft/ir/passes/carried_loads.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/ir/passes/unroll.hpp"

namespace weft::detail {
namespace {

Place stream_of(const Body& body, Place place) {
  for (Subscript& subscript : place.subscripts) {
    if ((body.varies(subscript) & with_any_axis) != 0) subscript.offset = 0;
  }
  return place;
}

}  // namespace

GpuTraits gpu_traits(const Body& body) {
  GpuTraits traits;
  for (const Store& store : body.stores) {
    if (!store.combine) traits.places.push_back(store.place);
  }

  std::set<Place> streams;
  for (const NodeId id : reachable(body, effect_roots(body))) {
    const Node& node = body[id];
    if ((node.varies & with_any_axis) == 0 && node.op != Op::load) continue;
    traits.operations += operation_cost(node.op).gpu_instructions;
    traits.has_inner_loop |= node.op == Op::reduce;
    if (node.op != Op::load) continue;
    traits.places.push_back(node.index());
    if ((node.varies & with_any_axis) == 0) continue;
    traits.loaded_bytes += size_of(node.type);
    if (streams.insert(stream_of(body, body.places[node.payload])).second) traits.streamed_bytes += size_of(node.type);
  }

  for (const Store& store : reducing_stores(body)) traits.places.push_back(store.place);

  for (const int id : traits.places) {
    const Place& place = body.places[id];
    if ((body.varies(place) & with_any_axis) == 0) continue;
    traits.widest_element = std::max(traits.widest_element, size_of(body.fields[place.field].dtype));
    for_each_input(place, [&](NodeId input) { traits.scattered |= body.varies(input) & with_any_axis; });
  }

  // Threads are laid over a box, so a body with a dependent range, or several ordered axes, takes cell after cell.
  if (body.has_dependent_range() || (body.ordered_axes & (body.ordered_axes - 1)) != 0) return traits;
  for (int axis = 0; axis < body.rank; ++axis) {
    if (can_unroll(body, axis)) traits.unrollable |= with_axis(axis);
    for (const CarriedLoad& carried : carried_loads(body, axis)) {
      traits.shared_bytes[axis] += size_of(body[carried.load].type);
    }
  }
  return traits;
}

}  // namespace weft::detail
