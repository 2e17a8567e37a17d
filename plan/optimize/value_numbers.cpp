#include "weft/plan/optimize/value_numbers.hpp"

#include <algorithm>

#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/arithmetic_cost.hpp"

namespace weft::detail {

ValueAt ValueNumbers::shifted(ValueAt at, const Offset& shift) const {
  for (int axis = 0; axis < limits::axes; ++axis) {
    if ((values_[at.value].axes & with_axis(axis)) != 0) at.offset[axis] += shift[axis];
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
  for (ValueAt& operand : value.operands) operand = shifted(operand, back);
  value.axes |= anchored;
  std::get<std::vector<ValueAt>>(key) = value.operands;
  const auto [entry, is_new] = numbers_.try_emplace(std::move(key), values_.size());
  if (is_new) values_.push_back(std::move(value));
  return {entry->second, anchor};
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

  std::vector<ValueAt> numbered;
  for (NodeId id = 0; id < std::ssize(body.nodes); ++id) {
    const Node& node = body[id];
    Key key{node.op, node.type, node.payload, "", {}};
    Value value{.cost = node.varies != 0 ? additions_for(node) : 0};
    for_each_input(body, id, [&](NodeId input) { value.operands.push_back(numbered[input]); });
    auto& [op, type, payload, name, operands] = key;
    if (node.op == Op::coord) value.axes = with_axis(node.index());
    if (node.op == Op::lookup) std::tie(payload, name) = std::tuple(0, body.tables[node.index()].name);
    if (node.op == Op::input && body.inputs[node.index()].symbol)
      std::tie(payload, name) = std::tuple(0, body.inputs[node.index()].symbol->name());
    value.load = node.op == Op::load ? access_of(node.index(), false) : nullptr;
    const Offset offset = value.load != nullptr ? offset_of(*value.load) : any_offset;
    const Variable variable =
        value.load != nullptr ? Variable{value.load->field, value.load->first_component} : Variable();
    if (offset != any_offset && inputs.contains(variable)) {
      for (const AxisAccess& along : value.load->map) value.axes |= with_axis(along.axis);
      value.operands.clear();
      payload = inputs[variable];
      numbered.push_back({number(key, value).value, offset});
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
  for (const Store& store : kernel.has_inferred_box ? body.stores : std::vector<Store>()) {
    const FieldAccess& access = *access_of(store.place, true);
    (roots.stored[{access.field, access.first_component}] = dead_loads).push_back(numbered[store.value]);
  }
  return roots;
}

void ValueNumbers::collect(std::vector<ValueAt> roots, const std::set<ValueAt>& known, std::set<ValueAt>& added,
                           std::size_t most) const {
  while (!roots.empty() && added.size() <= most) {
    const ValueAt at = roots.back();
    roots.pop_back();
    if (known.contains(at) || !added.insert(at).second) continue;
    for (const ValueAt& operand : values_[at.value].operands) roots.push_back(shifted(operand, at.offset));
  }
}

}  // namespace weft::detail
