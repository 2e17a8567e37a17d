#include "weft/ir/lower/linear_form.hpp"

#include <bit>

namespace weft::detail {
namespace {

/// Nodes and their factors, which wrap as the kernel's arithmetic does.
using Terms = std::map<NodeId, std::uint64_t>;

bool is_index_type(DType type) { return type == i32 || type == i64; }

/// Adds the parts of `factor * node` to the terms, if it has any.
bool expand(const BodyBuilder& builder, const Node& node, std::uint64_t factor, std::int64_t modulus, Terms& terms) {
  const Body& body = builder.body();
  // Narrow arithmetic on data may be meant to wrap.
  if (!is_index_type(node.type) || (node.type != i64 && (node.varies & with_data) != 0)) return false;
  const auto [a, b, unused] = node.operands;
  const auto add = [&](NodeId part, std::uint64_t times) {
    terms[part] += factor * times;
    return true;
  };
  const std::optional<Scalar> right = builder.constant_value(b);
  const auto keeps_residue = [&](std::uint64_t period) {
    return modulus != 0 && period != 0 && static_cast<std::int64_t>(period) % modulus == 0;
  };
  constexpr std::uint64_t minus_one = ~std::uint64_t{0};
  switch (node.op) {
    case Op::add: return add(a, 1) && add(b, 1);
    case Op::sub: return add(a, 1) && add(b, minus_one);
    case Op::neg: return add(a, minus_one);
    case Op::mul:
      if (const auto left = builder.constant_value(a)) return add(b, left->bits());
      return right && add(a, right->bits());
    case Op::cast: return is_index_type(body[a].type) && (node.type == i64 || body[a].varies != 0) && add(a, 1);
    case Op::rem:
    case Op::floor_mod: return right && keeps_residue(right->bits()) && add(a, 1);
    case Op::bit_and:
      return right && std::has_single_bit(right->bits() + 1) && keeps_residue(right->bits() + 1) && add(a, 1);
    case Op::bit_xor: return modulus == 2 && add(a, 1) && add(b, 1);
    default: return false;
  }
}

}  // namespace

Subscript linear_form(BodyBuilder& builder, NodeId value, std::int64_t modulus) {
  Subscript result;
  std::uint64_t offset = 0;
  Terms pending{{value, 1}};
  Terms atoms;
  // Users come before their operands in this order, so each node is expanded once.
  while (!pending.empty()) {
    const auto [id, factor] = *pending.rbegin();
    pending.erase(id);
    const Node& node = builder.body()[id];
    if (factor == 0) continue;
    if (node.op == Op::constant) {
      offset += factor * node.payload;
    } else if (node.op == Op::coord) {
      result.scale[node.payload] = static_cast<std::int64_t>(factor);
    } else if (!expand(builder, node, factor, modulus, pending)) {
      atoms.emplace(id, factor);
    }
  }
  result.offset = static_cast<std::int64_t>(offset);
  for (const auto& [atom, factor] : atoms) {
    const NodeId wide = builder.cast(i64, atom);
    const NodeId term = builder.apply(Op::mul, wide, builder.integer(static_cast<std::int64_t>(factor)));
    result.dynamic = result.dynamic == no_node ? term : builder.apply(Op::add, result.dynamic, term);
  }
  return result;
}

}  // namespace weft::detail
