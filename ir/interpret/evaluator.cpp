#include "weft/ir/interpret/evaluator.hpp"

#include <algorithm>
#include <cstring>

#include "weft/ir/kernel/arithmetic.hpp"

namespace weft::detail {
namespace {

/// A short cut through `evaluate` for two i64 or two booleans, since the checks of a call are made of little else.
bool index_arithmetic(Op op, std::uint64_t a, std::uint64_t b, Scalar& result) {
  const auto x = static_cast<std::int64_t>(a);
  const auto y = static_cast<std::int64_t>(b);
  switch (op) {
    case Op::add: result = static_cast<std::int64_t>(a + b); break;
    case Op::sub: result = static_cast<std::int64_t>(a - b); break;
    case Op::min: result = std::min(x, y); break;
    case Op::max: result = std::max(x, y); break;
    case Op::ne: result = x != y; break;
    case Op::lt: result = x < y; break;
    case Op::gt: result = x > y; break;
    case Op::ge: result = x >= y; break;
    case Op::logical_and: result = (a & b) != 0; break;
    case Op::logical_or: result = (a | b) != 0; break;
    default: return false;
  }
  return true;
}

}  // namespace

Evaluator::Evaluator(const Body& body, const Invocation& invocation)
    : body_(body), invocation_(invocation), cell_(Index::filled(body.rank, 0)), values_(body.nodes.size()) {
  for (int axis = 0; axis < body.rank; ++axis) {
    if (body.range_varies(axis) == 0) continue;
    range_orders_[axis] = evaluation_order(body, std::array{body.ranges[axis].start, body.ranges[axis].stop});
  }
}

bool Evaluator::for_each_cell(const Visit& visit, Varies relevant, int lowest_axis) {
  for (int axis = lowest_axis; axis < body_.rank; ++axis) relevant |= body_.range_varies(axis);
  return walk_axis(body_.rank - 1, visit, relevant, lowest_axis);
}

bool Evaluator::walk_axis(int axis, const Visit& visit, Varies relevant, int lowest_axis) {
  if (axis < lowest_axis) return visit();
  const AxisRange& range = body_.ranges[axis];
  std::int64_t begin = invocation_.cells.lower[axis];
  std::int64_t end = invocation_.cells.upper[axis];
  if (body_.range_varies(axis) != 0) {
    run(range_orders_[axis]);
    const auto start = values_[range.start].as<std::int64_t>();
    begin = start + (std::max(begin, start) - start + range.step - 1) / range.step * range.step;
    end = std::min(end, values_[range.stop].as<std::int64_t>());
  }
  std::int64_t count = end > begin ? (end - begin - 1) / range.step + 1 : 0;
  if ((relevant & with_axis(axis)) == 0) count = std::min<std::int64_t>(count, 1);
  const bool backward = body_.backward && body_.is_ordered(axis);
  for (std::int64_t done = 0; done < count; ++done) {
    cell_[axis] = begin + (backward ? count - 1 - done : done) * range.step;
    if (!walk_axis(axis - 1, visit, relevant, lowest_axis)) return false;
  }
  return true;
}

bool Evaluator::for_each_binding(std::span<const NodeId> roots, const Visit& visit) {
  return walk_indices(free_indices(body_, roots), roots, visit);
}

bool Evaluator::walk_indices(std::span<const NodeId> indices, std::span<const NodeId> roots, const Visit& visit) {
  if (indices.empty()) return visit();
  const Node& index = body_[indices.front()];
  const std::vector<NodeId> order = nodes_at_level(body_, roots, index.index());
  const auto end = values_[index.operands[1]].as<std::int64_t>();
  for (auto value = values_[index.operands[0]].as<std::int64_t>(); value < end; ++value) {
    values_[indices.front()] = value;
    run(order);
    if (!walk_indices(indices.subspan(1), roots, visit)) return false;
  }
  return true;
}

void Evaluator::run(std::span<const NodeId> order) {
  for (const NodeId id : order) {
    const Node& node = body_[id];
    const auto [a, b, c] = node.operands;
    const bool is_binary = b != no_node && c == no_node &&
                           (body_[a].type == i64 || node.op == Op::logical_and || node.op == Op::logical_or);
    if (node.op == Op::input) {
      values_[id] = invocation_.scalars[node.payload];
    } else if (!is_binary || !index_arithmetic(node.op, values_[a].bits(), values_[b].bits(), values_[id])) {
      values_[id] = value_of(id);
    }
  }
}

Scalar Evaluator::compute(NodeId id) {
  run(evaluation_order(body_, std::array{id}));
  return values_[id];
}

Scalar Evaluator::value_of(NodeId id) {
  const Node& node = body_[id];
  const auto operand = [&](int which) {
    return node.operands[which] == no_node ? Scalar() : values_[node.operands[which]];
  };
  switch (node.op) {
    case Op::constant: return node.constant();
    case Op::coord: return cell_[node.index()];
    case Op::load: return load(body_.places[node.payload]);
    case Op::lookup: return body_.tables[node.payload].values[operand(0).bits()];
    case Op::reduce: return reduce(id);
    case Op::cast: return operand(0).cast(node.type);
    case Op::select: return holds(node.operands[0]) ? operand(1) : operand(2);
    default: return evaluate(node.op, operand(0), operand(1), operand(2));
  }
}

Scalar Evaluator::reduce(NodeId id) {
  const Node& node = body_[id];
  const auto [entry, is_new] = loop_bodies_.try_emplace(id);
  std::vector<NodeId>& order = entry->second;
  if (is_new) order = loop_body(body_, id);
  const Node& index = body_[node.operands[0]];
  const auto combine = static_cast<Combine>(node.payload);
  Scalar result = identity_of(combine, node.type);
  const auto end = values_[index.operands[1]].as<std::int64_t>();
  for (auto value = values_[index.operands[0]].as<std::int64_t>(); value < end; ++value) {
    values_[node.operands[0]] = value;
    run(order);
    result = evaluate(op_of(combine), result, values_[node.operands[1]]);
  }
  return result;
}

std::int64_t Evaluator::index(const Subscript& subscript) const {
  std::uint64_t sum = subscript.offset + (subscript.dynamic == no_node ? 0 : values_[subscript.dynamic].bits());
  for (int axis = 0; axis < body_.rank; ++axis) sum += static_cast<std::uint64_t>(subscript.scale[axis]) * cell_[axis];
  return static_cast<std::int64_t>(sum);
}

Index Evaluator::element(const Place& place) const {
  Index result;
  for (const Subscript& subscript : place.subscripts) result.push_back(index(subscript));
  return result;
}

Scalar Evaluator::load(const Place& place) const {
  const Buffer& buffer = invocation_.buffers[place.field];
  std::uint64_t bits = 0;
  std::memcpy(&bits, buffer.address(element(place)), size_of(buffer.dtype));
  return Scalar::from_bits(buffer.dtype, bits);
}

void Evaluator::store(const Place& place, Scalar value) const {
  const Buffer& buffer = invocation_.buffers[place.field];
  const std::uint64_t bits = value.bits();
  std::memcpy(buffer.address(element(place)), &bits, size_of(buffer.dtype));
}

}  // namespace weft::detail
