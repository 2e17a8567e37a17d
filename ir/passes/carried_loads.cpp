#include "weft/ir/passes/carried_loads.hpp"

#include <map>

namespace weft::detail {

std::vector<CarriedLoad> carried_loads(const Body& body, int axis) {
  if (body.range_varies(axis) != 0 && !body.is_ordered(axis)) return {};
  const bool follows_writes = body.is_ordered(axis) && has_only_fixed_writes(body);
  const auto can_carry = [&](const Place& place) {
    bool steady = true;
    for_each_input(place, [&](NodeId id) { steady &= (body.varies(id) & (with_axis(axis) | with_written)) == 0; });
    return steady && (follows_writes || !body.fields[place.field].written);
  };

  // What each place holds at the end of an iteration, where that is in a register.
  std::vector<NodeId> loads;
  std::map<Place, NodeId> held;
  for (const NodeId id : evaluation_order(body, effect_roots(body))) {
    if (body[id].op != Op::load || !can_carry(body.places[body[id].payload])) continue;
    loads.push_back(id);
    held.emplace(body.places[body[id].payload], id);
  }
  for (const Store& store : body.stores) {
    held[body.places[store.place]] = store.condition == no_node && !store.atomic_add ? store.value : no_node;
  }

  const std::int64_t advance = body.ranges[axis].step * (body.backward && body.is_ordered(axis) ? -1 : 1);
  std::vector<CarriedLoad> carried;
  for (const NodeId load : loads) {
    Place before = body.places[body[load].payload];
    for (Subscript& subscript : before.subscripts) subscript.offset += subscript.scale[axis] * advance;
    const auto source = held.find(before);
    if (source != held.end() && source->second != no_node && source->second != load)
      carried.push_back({load, source->second});
  }
  return carried;
}

}  // namespace weft::detail
