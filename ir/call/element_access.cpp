#include "weft/ir/call/element_access.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"

namespace weft::detail {

std::vector<NodeId> ElementAccess::roots(const Body& body) const {
  std::vector<NodeId> result;
  if (condition != no_node) result.push_back(condition);
  for_each_input(*place, [&](NodeId id) {
    if ((body.varies(id) & with_data) == 0) result.push_back(id);
  });
  return result;
}

std::vector<ElementAccess> element_accesses(const Body& body) {
  std::vector<ElementAccess> accesses;
  for (const Store& store : body.stores) {
    const Place& place = body.places[store.place];
    const FieldUse& use = body.fields[place.field];
    // A plain stencil's footprint counts whatever its condition.
    const bool plain = use.by_offset && use.field.rank() == body.rank && !body.index_list &&
                       fixed_offset(body, place) && fixed_component(body, place);
    const bool knowable = !plain && (body.varies(store.condition) & with_data) == 0;
    accesses.push_back({&place, &store, knowable ? store.condition : no_node});
  }
  for (const Node& node : body.nodes) {
    if (node.op == Op::load) accesses.push_back({&body.places[node.payload]});
  }
  return accesses;
}

std::vector<ElementAccess> accesses_to(const Body& body, int field) {
  std::vector<ElementAccess> accesses = element_accesses(body);
  std::erase_if(accesses, [&](const ElementAccess& access) { return access.place->field != field; });
  return accesses;
}

std::vector<NodeId> roots_of(const Body& body, std::span<const ElementAccess> accesses) {
  std::vector<NodeId> roots;
  for (const ElementAccess& access : accesses) std::ranges::copy(access.roots(body), std::back_inserter(roots));
  return roots;
}

bool is_known_at_call(const Body& body, std::span<const ElementAccess> accesses, int dimension) {
  return std::ranges::all_of(accesses, [&](const ElementAccess& access) {
    return (body.varies(access.place->subscripts[dimension]) & with_data) == 0;
  });
}

std::string describe_cell(const Body& body, const Index& cell) {
  if (!body.index_list) return concat("cell ", cell);
  return concat("row ", cell[0], " of ", quote(body.fields[*body.index_list].field.name()));
}

}  // namespace weft::detail
