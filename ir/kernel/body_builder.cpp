#include "weft/ir/kernel/body_builder.hpp"

#include <algorithm>
#include <cmath>

#include "weft/ir/kernel/arithmetic.hpp"

namespace weft::detail {

std::size_t BodyBuilder::NodeHash::operator()(const Node& node) const {
  std::uint64_t hash = node.payload;
  const auto mix = [&](std::uint64_t value) { hash = (hash ^ hash >> 29 ^ value) * 0x9e3779b97f4a7c15; };
  mix(static_cast<unsigned>(node.op) << 8 | static_cast<unsigned>(node.type));
  for (const NodeId operand : node.operands) mix(operand);
  return hash;
}

BodyBuilder::BodyBuilder(Body& body) : body_(body) {
  for (NodeId id = 0; id < std::ssize(body.nodes); ++id) nodes_.emplace(body[id], id);
  for (int id = 0; id < std::ssize(body.places); ++id) places_.emplace(body.places[id], id);
}

NodeId BodyBuilder::intern(Node node) {
  for (const NodeId operand : node.operands) node.varies |= body_.varies(operand);
  if (node.op == Op::reduce) node.varies &= ~with_bound_index(body_[node.operands[0]].index());
  const auto [entry, is_new] = nodes_.try_emplace(node, static_cast<NodeId>(body_.nodes.size()));
  if (is_new) body_.nodes.push_back(node);
  return entry->second;
}

int BodyBuilder::place(Place place) {
  const auto [entry, is_new] = places_.try_emplace(std::move(place), static_cast<int>(body_.places.size()));
  if (is_new) body_.places.push_back(entry->first);
  return entry->second;
}

std::optional<Scalar> BodyBuilder::constant_value(NodeId id) const {
  if (id == no_node || body_[id].op != Op::constant) return std::nullopt;
  return body_[id].constant();
}

bool BodyBuilder::equals(NodeId id, double value) const {
  return constant_value(id) == Scalar(value).cast(type_of(id));
}

NodeId BodyBuilder::constant(Scalar value) {
  return intern({.op = Op::constant, .type = value.dtype(), .payload = value.bits()});
}

NodeId BodyBuilder::input(int position) {
  return intern({.op = Op::input, .type = body_.inputs[position].type, .payload = static_cast<unsigned>(position)});
}

NodeId BodyBuilder::bound(Input::Kind kind, int axis, int field) {
  const auto found = std::ranges::find_if(body_.inputs, [&](const Input& known) {
    return known.kind == kind && known.axis == axis && known.field == field;
  });
  const auto position = static_cast<int>(found - body_.inputs.begin());
  if (found == body_.inputs.end()) body_.inputs.push_back({.kind = kind, .field = field, .axis = axis});
  return input(position);
}

std::array<NodeId, 2> BodyBuilder::array_bounds(int field, int dimension) {
  const Field& handle = body_.fields[field].field;
  if (dimension >= handle.rank()) return {integer(0), integer(handle.options().components[dimension - handle.rank()])};
  return {bound(Input::Kind::array_lower, dimension, field), bound(Input::Kind::array_upper, dimension, field)};
}

NodeId BodyBuilder::coord(int axis) {
  return intern({.op = Op::coord, .varies = with_axis(axis), .payload = static_cast<unsigned>(axis)});
}

NodeId BodyBuilder::bound_index(int level, NodeId begin, NodeId end) {
  return intern({.op = Op::bound_index,
                 .varies = with_bound_index(level),
                 .operands = {begin, end, no_node},
                 .payload = static_cast<unsigned>(level)});
}

NodeId BodyBuilder::load(int place) {
  const Place& where = body_.places[place];
  const FieldUse& use = body_.fields[where.field];
  const bool listed = body_.index_list && use.field.list().value_or(use.field) == body_.fields[*body_.index_list].field;
  Varies source = listed ? with_list : with_data;
  if (use.written) source = with_data | with_written;
  return intern({.op = Op::load,
                 .type = use.dtype,
                 .varies = source | body_.varies(where),
                 .payload = static_cast<unsigned>(place)});
}

NodeId BodyBuilder::lookup(int table, NodeId index) {
  const std::vector<Scalar>& values = body_.tables[table].values;
  if (const auto known = constant_value(index)) return constant(values[known->bits()]);
  return intern({.op = Op::lookup,
                 .type = values.front().dtype(),
                 .operands = {index, no_node, no_node},
                 .payload = static_cast<unsigned>(table)});
}

NodeId BodyBuilder::reduce(Combine combine, NodeId index, NodeId value) {
  return intern({.op = Op::reduce,
                 .type = type_of(value),
                 .operands = {index, value, no_node},
                 .payload = static_cast<unsigned>(combine)});
}

NodeId BodyBuilder::cast(DType type, NodeId value) {
  const DType from = type_of(value);
  if (from == type) return value;
  if (const auto known = constant_value(value)) return constant(known->cast(type));
  // The 16-bit floats convert to and from floats only.
  if (loaded_type(from) != from && type != f32) return cast(type, cast(f32, value));
  if (loaded_type(type) != type && !is_float(from)) return cast(type, cast(f64, value));
  if (type == boolean) return apply(Op::ne, value, constant(Scalar(0).cast(from)));
  return intern({.op = Op::cast, .type = type, .operands = {value, no_node, no_node}});
}

NodeId BodyBuilder::select(NodeId condition, NodeId if_true, NodeId if_false) {
  if (const auto known = constant_value(condition)) return known->bits() != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  return intern({.op = Op::select, .type = type_of(if_true), .operands = {condition, if_true, if_false}});
}

NodeId BodyBuilder::both(NodeId a, NodeId b) {
  if (a == no_node || b == no_node) return std::max(a, b);
  return apply(Op::logical_and, a, b);
}

NodeId BodyBuilder::either(NodeId a, NodeId b) {
  if (a == no_node || b == no_node || a == b) return std::max(a, b);
  return apply(Op::logical_or, a, b);
}

NodeId BodyBuilder::marked(Op op, NodeId a, NodeId b, int mark) {
  return intern({.op = op, .type = type_of(a), .operands = {a, b, no_node}, .payload = static_cast<unsigned>(mark)});
}

NodeId BodyBuilder::apply(Op op, NodeId a, NodeId b, NodeId c) {
  const OpInfo& about = info(op);
  const std::array operands{a, b, c};
  const auto is_constant = [&](NodeId id) { return id == no_node || body_[id].op == Op::constant; };
  if (about.kind != OpKind::math && std::ranges::all_of(operands, is_constant)) {
    const auto value = [&](NodeId id) { return constant_value(id).value_or(Scalar()); };
    return constant(evaluate(op, value(a), value(b), value(c)));
  }
  const DType type = type_of(a);
  if (const auto simpler = is_float(type) ? simplify_floats(op, a, b, c) : simplify_integers(op, a, b)) return *simpler;
  return intern({.op = op, .type = about.kind == OpKind::comparison ? boolean : type, .operands = operands});
}

std::optional<NodeId> BodyBuilder::simplify_integers(Op op, NodeId a, NodeId b) {
  if ((op == Op::add || op == Op::sub) && equals(b, 0)) return a;
  if (op == Op::add && equals(a, 0)) return b;
  if ((op == Op::mul || op == Op::div || op == Op::logical_and) && equals(b, 1)) return a;
  if ((op == Op::mul || op == Op::logical_and) && equals(a, 1)) return b;
  // (x + c1) + c2 = x + (c1 + c2), so that shifted copies of a coordinate meet.
  if (const Node inner = body_[a];
      op == Op::add && inner.op == Op::add && constant_value(b) && constant_value(inner.operands[1])) {
    return apply(Op::add, inner.operands[0], apply(Op::add, inner.operands[1], b));
  }
  return std::nullopt;
}

// Each rule keeps the bits of every result but a NaN's. So x + 0 and x * 0 stay.
std::optional<NodeId> BodyBuilder::simplify_floats(Op op, NodeId a, NodeId b, NodeId c) {
  if (op == Op::neg && body_[a].op == Op::neg) return body_[a].operands[0];
  if (op == Op::mul || op == Op::fma) {
    if (constant_value(a)) std::swap(a, b);
    if (equals(b, 1)) return op == Op::mul ? a : apply(Op::add, a, c);
    if (equals(b, -1)) return op == Op::mul ? apply(Op::neg, a) : apply(Op::sub, c, a);
  }
  if (const auto divisor = op == Op::div ? constant_value(b) : std::nullopt) {
    int exponent = 0;
    const auto value = divisor->as<double>();
    if (std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 100) {
      return apply(Op::mul, a, constant(Scalar(1 / value).cast(type_of(a))));
    }
  }
  return std::nullopt;
}

void BodyBuilder::overwrite(Store& earlier, const Store& later) {
  const bool always = earlier.condition == no_node || later.condition == no_node;
  earlier.value = later.condition == no_node ? later.value : select(later.condition, later.value, earlier.value);
  earlier.condition = always ? no_node : apply(Op::logical_or, earlier.condition, later.condition);
  earlier.tags.insert(later.tags.begin(), later.tags.end());
}

NodeId BodyBuilder::rebuild(const Node& node) {
  const auto [a, b, c] = node.operands;
  switch (node.op) {
    case Op::constant:
    case Op::input:
    case Op::coord: return intern(node);
    case Op::bound_index: return bound_index(node.index(), a, b);
    case Op::lookup: return lookup(node.index(), a);
    case Op::reduce: return reduce(static_cast<Combine>(node.payload), a, b);
    case Op::cast: return cast(node.type, a);
    case Op::select: return select(a, b, c);
    default: return apply(node.op, a, b, c);
  }
}

}  // namespace weft::detail
