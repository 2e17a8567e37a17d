#include "weft/plan/optimize/value_numbers.hpp"

#include <algorithm>
#include <utility>

#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"

namespace weft::detail {

namespace {

/// Of a loop whose bounds are numbers; else 1.
double length_of_loop(const Body& body, const Node& index) {
  const Node& begin = body[index.operands[0]];
  const Node& end = body[index.operands[1]];
  if (begin.op != Op::constant || end.op != Op::constant) return 1;
  return std::max(1.0, end.constant().as<double>() - begin.constant().as<double>());
}

}  // namespace

Linear Sites::coordinate(const ValueAt& at, int axis) const {
  return (at.base[axis] == 0 ? Linear::of_atom(axis) : bases[at.base[axis]]) + Linear{at.offset[axis]};
}

void Sites::set_coordinate(ValueAt& at, int axis, Linear value) {
  at.offset[axis] = std::exchange(value.offset, 0);
  if (value.follows(axis)) return;
  const auto [entry, is_new] = numbers.try_emplace(value, bases.size());
  if (is_new) bases.push_back(value);
  at.base[axis] = entry->second;
}

double Sites::passes(const ValueAt& at) const {
  std::vector<Linear> coordinates;
  for (const int base : at.base) {
    if (base != 0) coordinates.push_back(bases[base]);
  }
  return subscripts.passes(coordinates);
}

ValueAt ValueNumbers::moved_to(ValueAt at, const ValueAt& place) const {
  for (int axis = 0; axis < limits::axes; ++axis) {
    if ((values_[at.value].axes & with_axis(axis)) == 0) continue;
    at.offset[axis] += place.offset[axis];
    at.base[axis] = place.base[axis];
  }
  return at;
}

/// On each axis, a value lies where the first of its operands does that moves along it.
ValueAt ValueNumbers::number(Key key, Value value) {
  Offset anchor{};
  Varies anchored = 0;
  for (const ValueAt& operand : value.operands) {
    for (int axis = 0; axis < limits::axes; ++axis) {
      if ((values_[operand.value].axes & ~anchored & with_axis(axis)) != 0) anchor[axis] = operand.offset[axis];
    }
    anchored |= values_[operand.value].axes;
  }
  Offset back{};
  std::ranges::transform(anchor, back.begin(), std::negate());
  for (ValueAt& operand : value.operands) {
    operand = moved_to(operand, {.offset = back});
    value.has_work = value.has_work || values_[operand.value].has_work;
    const std::optional<int> depth = values_[operand.value].depth;
    if (value.depth && depth) value.depth = std::max(*value.depth, *depth + 1);
  }
  constexpr int deepest_subscript = 64;
  if (value.depth > deepest_subscript) value.depth.reset();
  value.op = std::get<Op>(key);
  value.has_work = value.has_work || value.cost > 0 || value.op == Op::load || std::get<DType>(key) != i64;
  value.number = std::get<std::int64_t>(key);
  value.axes |= anchored;
  std::get<std::vector<ValueAt>>(key) = value.operands;
  const auto [entry, is_new] = numbers_.try_emplace(std::move(key), values_.size());
  if (is_new) values_.push_back(std::move(value));
  return {entry->second, anchor};
}

ValueAt ValueNumbers::index_operation(Op op, std::int64_t payload, std::vector<ValueAt> operands) {
  const Varies axes = op == Op::coord ? with_axis(static_cast<int>(payload)) : 0;
  return number({op, i64, payload, op == Op::coord ? "" : "subscript", {}},
                {.operands = std::move(operands), .axes = axes, .depth = 0});
}

ValueAt ValueNumbers::number(const Subscript& subscript, const std::vector<ValueAt>& nodes) {
  ValueAt sum = index_operation(Op::constant, subscript.offset);
  for (int axis = 0; axis < limits::axes; ++axis) {
    if (subscript.scale[axis] == 0) continue;
    const ValueAt scale = index_operation(Op::constant, subscript.scale[axis]);
    sum = index_operation(Op::add, 0, {sum, index_operation(Op::mul, 0, {index_operation(Op::coord, axis), scale})});
  }
  return subscript.dynamic == no_node ? sum : index_operation(Op::add, 0, {sum, nodes[subscript.dynamic]});
}

int ValueNumbers::element(Version version, Variable variable) {
  const FieldPlan& field = plan_.fields[variable.field];
  Value value{.cost = additions_for({.op = Op::load, .type = field.dtype}), .variable = variable};
  for (int k = 0; k < field.rank(); ++k) value.axes |= with_axis(kernel_axis(field.field, k));
  return number({Op::load, field.dtype, version, "", {}}, value).value;
}

const ValueNumbers::Roots& ValueNumbers::of(const Task& task) {
  const auto [entry, is_new] = roots_.try_emplace(&task);
  Roots& roots = entry->second;
  if (!is_new) return roots;
  const KernelTask& kernel = *task.as<KernelTask>();
  const Body& body = kernel.function.body();
  const AccessFinder access_of(plan_, kernel);
  std::map<Variable, Version> inputs;
  for (const Version version : task.inputs) inputs[plan_.versions[version].variable] = version;

  const bool in_interiors = stays_in_interiors(plan_, kernel);
  std::vector<ValueAt> numbered;
  std::vector<std::map<int, double>> loops(body.nodes.size());  // the lengths of those that each varies with
  for (NodeId id = 0; id < std::ssize(body.nodes); ++id) {
    const Node& node = body[id];
    Key key{node.op, node.type, static_cast<std::int64_t>(node.payload), "", {}};
    Value value{.cost = node.varies != 0 ? additions_for(node) : 0};
    for_each_input(body, id, [&](NodeId input) {
      value.operands.push_back(numbered[input]);
      loops[id].insert(loops[input].begin(), loops[input].end());
    });
    if (node.op == Op::bound_index && in_interiors) loops[id][node.index()] = length_of_loop(body, node);
    if (node.op == Op::reduce) loops[id].erase(body[node.operands[0]].index());
    for (const auto& [level, length] : loops[id]) value.passes *= length;
    if (node.type == i64 && node.op != Op::load) value.depth = 0;
    // Partitioning leaves little of the arithmetic on coordinates.
    if (in_interiors && !is_float(node.type) && (node.varies & with_data) == 0) value.cost = 0;
    auto& [op, type, payload, name, operands] = key;
    if (node.op == Op::coord) value.axes = with_axis(node.index());
    if (node.op == Op::lookup) std::tie(payload, name) = std::tuple(0, body.tables[node.index()].name);
    if (node.op == Op::input && body.inputs[node.index()].symbol)
      std::tie(payload, name) = std::tuple(0, body.inputs[node.index()].symbol->name());
    value.loose = node.op == Op::load ? access_of(node.index(), false) : nullptr;
    const Offset offset = value.loose != nullptr ? offset_of(*value.loose) : any_offset;
    const Variable variable =
        value.loose != nullptr ? Variable{value.loose->field, value.loose->first_component} : Variable();
    if (offset != any_offset && inputs.contains(variable)) {
      numbered.push_back({element(inputs[variable], variable), offset});
      continue;
    }
    if (in_interiors && value.loose != nullptr && value.loose->end_component == variable.component + 1 &&
        inputs.contains(variable)) {
      const auto meant = body.meant_places.find(node.index());
      const Place& place = body.places[meant != body.meant_places.end() ? meant->second : node.index()];
      value = {.element = element(inputs[variable], variable)};
      for (int k = 0; k < plan_.fields[variable.field].rank(); ++k)
        value.operands.push_back(number(place.subscripts[k], numbered));
      numbered.push_back(number({Op::load, node.type, inputs[variable], "at", {}}, value));
      continue;
    }
    if (node.op == Op::load) {
      value.axes = body.varies(id) & with_any_axis;
      name = std::to_string(values_.size());  // it equals no other
    }
    numbered.push_back(number(key, value));
  }

  const std::vector<NodeId> effects = effect_roots(body);
  for (const NodeId id : effects) {
    if (id != no_node) roots.all.push_back(numbered[id]);
  }
  const std::vector<NodeId> live = reachable(body, effects);
  std::vector<ValueAt> dead_loads;
  for (NodeId id = 0; id < std::ssize(body.nodes); ++id) {
    if (body[id].op == Op::load && !std::ranges::binary_search(live, id)) dead_loads.push_back(numbered[id]);
  }
  if (in_interiors) std::ranges::copy(dead_loads, std::back_inserter(roots.all));
  for (const Store& store : kernel.has_inferred_box ? body.stores : std::vector<Store>()) {
    const FieldAccess& access = *access_of(store.place, true);
    (roots.stored[{access.field, access.first_component}] = dead_loads).push_back(numbered[store.value]);
  }
  return roots;
}

Linear ValueNumbers::index_of(const ValueAt& at, Sites& sites) const {
  const Value& value = values_[at.value];
  if (value.depth && value.op == Op::constant) return {value.number};
  if (value.op == Op::coord) return sites.coordinate(at, static_cast<int>(value.number));
  if (const auto known = sites.indices.find(at); known != sites.indices.end()) return known->second;
  std::optional<Linear> index;
  if (value.depth && value.operands.size() == 2 && value.op != Op::reduce) {
    const Linear a = index_of(moved_to(value.operands[0], at), sites);
    const Linear b = index_of(moved_to(value.operands[1], at), sites);
    const bool is_counted = value.op == Op::bound_index && a.terms.empty() && b.terms.empty();
    index = is_counted ? sites.subscripts.input({a.offset, b.offset - 1}, value.passes)
                       : sites.subscripts.apply(value.op, a, b);
  }
  if (!index)
    index = sites.subscripts.input({-limits::coordinate, limits::coordinate}, value.passes * sites.passes(at));
  return sites.indices[at] = *index;
}

void ValueNumbers::collect(std::vector<ValueAt> roots, const std::set<ValueAt>& known, std::set<ValueAt>& added,
                           Sites& sites, std::size_t most) const {
  while (!roots.empty() && added.size() <= most) {
    const ValueAt at = roots.back();
    roots.pop_back();
    if (known.contains(at) || !added.insert(at).second) continue;
    const Value& value = values_[at.value];
    ValueAt element{value.element.value_or(0)};
    for (int k = 0; k < std::ssize(value.operands); ++k) {
      const ValueAt operand = moved_to(value.operands[k], at);
      if (value.element) sites.set_coordinate(element, k, index_of(operand, sites));
      if (values_[operand.value].has_work) roots.push_back(operand);
    }
    if (value.element) roots.push_back(element);
  }
}

}  // namespace weft::detail
