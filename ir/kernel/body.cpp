#include "weft/ir/kernel/body.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

namespace weft::detail {
namespace {

/// What the roots reach through nodes that vary with one of `bits`, in rising order. Costs only what it finds.
std::vector<NodeId> reachable_through(const Body& body, std::span<const NodeId> roots, Varies bits) {
  std::vector<NodeId> found;
  std::unordered_set<NodeId> seen;
  const auto enter = [&](NodeId id) {
    if ((body.varies(id) & bits) != 0 && seen.insert(id).second) found.push_back(id);
  };
  std::ranges::for_each(roots, enter);
  for (std::size_t next = 0; next < found.size();) for_each_input(body, found[next++], enter);
  std::ranges::sort(found);
  return found;
}

}  // namespace

bool Subscript::follows(int axis) const {
  Subscript coordinate;
  coordinate.scale[axis] = 1;
  return differs_by_constant(coordinate);
}

Varies Body::varies(const Subscript& subscript) const {
  Varies result = varies(subscript.dynamic);
  for (int axis = 0; axis < limits::axes; ++axis) result |= subscript.scale[axis] != 0 ? with_axis(axis) : 0;
  return result;
}

Varies Body::varies(const Place& place) const {
  Varies result = 0;
  for (const Subscript& subscript : place.subscripts) result |= varies(subscript);
  return result;
}

bool Body::has_dependent_range() const {
  for (int axis = 0; axis < rank; ++axis) {
    if (range_varies(axis) != 0) return true;
  }
  return false;
}

std::vector<NodeId> effect_roots(const Body& body) {
  std::vector<NodeId> roots;
  for (const Store& store : body.stores) {
    roots.push_back(store.value);
    if (store.condition != no_node) roots.push_back(store.condition);
    for_each_input(body.places[store.place], [&](NodeId id) { roots.push_back(id); });
  }
  for (const Reduction& reduction : body.reductions) {
    for (const NodeId term : reduction.terms()) roots.push_back(term);
  }
  return roots;
}

std::vector<NodeId> Reduction::terms() const {
  std::vector<NodeId> all = further_terms;
  all.insert(all.begin(), value);
  return all;
}

bool has_float_product(const Body& body) {
  return std::ranges::any_of(body.reductions, [&](const Reduction& reduction) {
    return reduction.combine == Combine::product && is_float(body[reduction.value].type);
  });
}

std::vector<NodeId> check_roots(const Body& body) {
  std::vector<NodeId> roots;
  for (const auto* checks : {&body.checks, &body.row_checks}) {
    for (const auto& [possible, strays, report, address] : *checks)
      roots.insert(roots.end(), {possible, strays, report, address});
  }
  return roots;
}

std::vector<NodeId> effect_and_check_roots(const Body& body) {
  std::vector<NodeId> roots = effect_roots(body);
  for (const NodeId root : check_roots(body)) roots.push_back(root);
  return roots;
}

std::vector<NodeId> reachable(const Body& body, std::span<const NodeId> roots) {
  std::vector<NodeId> found;
  std::vector<bool> seen(body.nodes.size());
  const auto enter = [&](NodeId id) {
    if (id == no_node || seen[id]) return;
    seen[id] = true;
    found.push_back(id);
  };
  std::ranges::for_each(roots, enter);
  for (std::size_t next = 0; next < found.size();) for_each_input(body, found[next++], enter);
  std::ranges::sort(found);
  return found;
}

std::vector<NodeId> evaluation_order(const Body& body, std::span<const NodeId> roots) {
  std::vector<NodeId> order = reachable(body, roots);
  std::erase_if(order, [&](NodeId id) { return (body[id].varies & with_any_bound_index) != 0; });
  return order;
}

std::vector<NodeId> nodes_at_level(const Body& body, std::span<const NodeId> roots, int level) {
  std::vector<NodeId> order = reachable_through(body, roots, with_bound_index(level));
  std::erase_if(order, [&](NodeId id) {
    return body[id].op == Op::bound_index || std::bit_floor(body[id].varies) != with_bound_index(level);
  });
  return order;
}

std::vector<NodeId> loop_body(const Body& body, NodeId reduce) {
  const auto [index, value, unused] = body[reduce].operands;
  return nodes_at_level(body, std::array{value}, body[index].index());
}

std::vector<NodeId> free_indices(const Body& body, std::span<const NodeId> roots) {
  Varies levels = 0;
  for (const NodeId root : roots) levels |= body.varies(root);
  std::vector<NodeId> indices;
  for (int level = 0; level < limits::bound_indices; ++level) {
    if ((levels & with_bound_index(level)) == 0) continue;
    // Whatever varies with a level is made from its index, so the index comes first.
    indices.push_back(reachable_through(body, roots, with_bound_index(level)).front());
  }
  return indices;
}

std::optional<Index> fixed_offset(const Body& body, const Place& place) {
  const Field& field = body.fields[place.field].field;
  if (body.index_list && (field.kind() == FieldKind::index_list || field.kind() == FieldKind::per_index)) {
    const Subscript& row = place.subscripts.front();
    return row.follows(0) ? std::optional(Index{row.offset}) : std::nullopt;
  }
  Index offset;
  for (int dimension = 0; dimension < field.rank(); ++dimension) {
    const int axis = kernel_axis(field, dimension);
    const Subscript& subscript = place.subscripts[dimension];
    if (axis >= std::ssize(body.cell) || !subscript.differs_by_constant(body.cell[axis])) return std::nullopt;
    offset.push_back(subscript.offset);
  }
  return offset;
}

std::optional<Index> fixed_component(const Body& body, const Place& place) {
  Index component;
  for (const Subscript& subscript : std::span(place.subscripts).subspan(body.fields[place.field].field.rank())) {
    if (!subscript.is_constant()) return std::nullopt;
    component.push_back(subscript.offset);
  }
  return component;
}

Relation relation(const Place& a, const Place& b) {
  if (a.field != b.field) return Relation::distinct;
  Relation result = Relation::same;
  // From the back, because components differ most often.
  for (std::size_t dimension = a.subscripts.size(); dimension-- > 0;) {
    const Subscript& left = a.subscripts[dimension];
    const Subscript& right = b.subscripts[dimension];
    if (!left.differs_by_constant(right)) {
      result = Relation::unknown;
    } else if (left.offset != right.offset) {
      return Relation::distinct;
    }
  }
  return result;
}

bool has_only_fixed_writes(const Body& body) {
  std::map<int, const Place*> first_of_field;
  return std::ranges::all_of(body.places,
                             [&](const Place& place) {
                               if (!body.fields[place.field].written) return true;
                               const Place& first = *first_of_field.try_emplace(place.field, &place).first->second;
                               return std::ranges::equal(
                                   first.subscripts, place.subscripts, [&](const Subscript& a, const Subscript& b) {
                                     return a.differs_by_constant(b) && body.varies(a.dynamic) == 0;
                                   });
                             }) &&
         std::ranges::none_of(body.stores, &Store::atomic_add);
}

Varies shared_axes(const Body& body, int field) {
  const auto reduces = [](const Store& store) { return store.combine.has_value(); };
  const auto receives = [&](const Store& store) { return reduces(store) && body.places[store.place].field == field; };
  return std::ranges::none_of(body.stores, reduces) || std::ranges::any_of(body.stores, receives) ? body.ordered_axes
                                                                                                  : 0;
}

std::vector<int> loaded_places(const Body& body) {
  std::vector<int> places;
  for (const Node& node : body.nodes) {
    if (node.op != Op::load) continue;
    const auto meant = body.meant_places.find(node.index());
    places.push_back(meant == body.meant_places.end() ? node.index() : meant->second);
  }
  return places;
}

int kernel_axis(const Field& field, int dimension) {
  const Index& axes = field.options().axes;
  return axes.empty() ? dimension : static_cast<int>(axes[dimension]);
}

}  // namespace weft::detail
