#include "weft/ir/call/intervals.hpp"

#include <algorithm>

namespace weft::detail {
namespace {

Interval whole_range(DType type) {
  if (type == boolean) return {0, 1};
  const WideInt count = WideInt{1} << (8 * size_of(type));
  return is_signed_integer(type) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

Interval exactly(Scalar value) {
  const WideInt number =
      value.dtype() == u64 ? WideInt{value.bits()} : WideInt{static_cast<std::int64_t>(value.bits())};
  return {number, number};
}

Interval spanning(Interval a, Interval b) { return {std::min(a.lowest, b.lowest), std::max(a.highest, b.highest)}; }
Interval plus(Interval a, Interval b) { return {a.lowest + b.lowest, a.highest + b.highest}; }
WideInt distance_from_zero(Interval a) { return a.lowest > 0 ? a.lowest : std::max<WideInt>(0, -a.highest); }
Interval negated(Interval a) { return {-a.highest, -a.lowest}; }

/// For an operation that is monotonic in each operand.
template <class Operation>
Interval corners(Interval a, Interval b, const Operation& operation) {
  const auto [lowest, highest] = std::minmax({operation(a.lowest, b.lowest), operation(a.lowest, b.highest),
                                              operation(a.highest, b.lowest), operation(a.highest, b.highest)});
  return {lowest, highest};
}

Interval less_than(Interval a, Interval b) { return {a.highest < b.lowest ? 1 : 0, a.lowest < b.highest ? 1 : 0}; }

std::optional<Interval> bound_operation(Op op, Interval a, Interval b) {
  constexpr Interval one{1, 1};
  const bool positive_divisor = b.lowest > 0;
  switch (op) {
    case Op::cast: return a;
    case Op::bound_index: return Interval{a.lowest, std::max(a.lowest, b.highest - 1)};
    case Op::neg: return negated(a);
    case Op::add: return plus(a, b);
    case Op::sub: return plus(a, negated(b));
    case Op::mul: return corners(a, b, std::multiplies{});
    case Op::min:
    case Op::logical_and: return Interval{std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)};
    case Op::max:
    case Op::logical_or: return Interval{std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)};
    case Op::abs: return Interval{distance_from_zero(a), std::max(a.highest, -a.lowest)};
    case Op::logical_not: return plus(one, negated(a));
    case Op::lt: return less_than(a, b);
    case Op::le: return less_than(a, plus(b, one));
    case Op::gt: return less_than(b, a);
    case Op::ge: return less_than(b, plus(a, one));
    case Op::div:
      if (positive_divisor) return corners(a, b, std::divides{});
      break;
    case Op::floor_div:
      if (positive_divisor) return corners(a, b, [](WideInt x, WideInt y) { return x / y - (x % y < 0 ? 1 : 0); });
      break;
    case Op::rem:
      if (positive_divisor) return Interval{a.lowest < 0 ? 1 - b.highest : 0, b.highest - 1};
      break;
    case Op::floor_mod:
      if (positive_divisor) return Interval{0, b.highest - 1};
      break;
    case Op::bit_and:
      if (b.lowest >= 0) return Interval{0, a.lowest >= 0 ? std::min(a.highest, b.highest) : b.highest};
      if (a.lowest >= 0) return Interval{0, a.highest};
      break;
    case Op::shr:
      if (b.lowest >= 0 && b.highest < 64) return corners(a, b, [](WideInt x, WideInt y) { return x >> y; });
      break;
    default: break;
  }
  return std::nullopt;
}

/// What leaves the type's range wraps, and may then be anything.
Interval wrapped_to(DType type, Interval found) {
  const Interval whole = whole_range(type);
  return found.lowest < whole.lowest || found.highest > whole.highest ? whole : found;
}

/// From the bounds on the nodes before it.
Interval bound_node(const Body& body, const Node& node, std::span<const Interval> known) {
  const auto [a, b, c] = node.operands;
  const Interval whole = whole_range(node.type);
  if (node.op == Op::constant) return exactly(node.constant());
  if (node.op == Op::select) return spanning(known[b], known[c]);
  if (node.op == Op::reduce && static_cast<Combine>(node.payload) == Combine::any) return {0, known[b].highest};
  if (node.op == Op::lookup) {
    const std::vector<Scalar>& values = body.tables[node.payload].values;
    Interval all = exactly(values.front());
    for (const Scalar value : values) all = spanning(all, exactly(value));
    return all;
  }
  // The product of two u64 does not fit a WideInt.
  if (a == no_node || is_float(body[a].type) || (node.op == Op::mul && node.type == u64)) return whole;
  return wrapped_to(node.type,
                    bound_operation(node.op, known[a], b == no_node ? Interval{} : known[b]).value_or(whole));
}

}  // namespace

Interval StaticIntervals::operator[](NodeId id) {
  while (std::ssize(intervals_) <= id) {
    const Node& node = body_.nodes[intervals_.size()];
    intervals_.push_back(is_float(node.type) ? Interval{} : bound_node(body_, node, intervals_));
  }
  return intervals_[id];
}

Intervals::Intervals(const Body& body, const Invocation& invocation, std::span<const NodeId> roots, Symbols symbols)
    : body_(body), cells_(invocation.cells), intervals_(body.nodes.size()) {
  Evaluator uniform(body, invocation);
  std::vector<bool> known(body.nodes.size());
  for (const NodeId id : reachable(body, roots)) {
    const Node& node = body[id];
    const bool is_open = symbols == Symbols::unknown && node.op == Op::input && body.inputs[node.payload].symbol;
    known[id] = node.varies == 0 && !is_open;
    if (symbols == Symbols::unknown)
      for_each_input(body, id, [&](NodeId from) { known[id] = known[id] && known[from]; });
    if (known[id]) uniform.run(std::array{id});
    if (is_float(node.type)) continue;
    intervals_[id] = known[id]              ? exactly(uniform[id])
                     : node.op == Op::coord ? coordinates(node.index())
                                            : bound_node(body, node, intervals_);
  }
}

Interval Intervals::coordinates(int axis) const { return {cells_.lower[axis], cells_.upper[axis] - 1}; }

Interval Intervals::operator[](const Subscript& subscript) const {
  Interval sum{subscript.offset, subscript.offset};
  if (subscript.dynamic != no_node) sum = plus(sum, intervals_[subscript.dynamic]);
  for (int axis = 0; axis < body_.rank; ++axis) {
    const std::int64_t scale = subscript.scale[axis];
    if (scale != 0) sum = plus(sum, corners(coordinates(axis), {scale, scale}, std::multiplies{}));
  }
  return sum;
}

}  // namespace weft::detail
