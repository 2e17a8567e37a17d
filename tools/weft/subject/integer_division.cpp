#include "tools/weft/subject/integer_division.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "weft/ir/formula/expr_node.hpp"

namespace weft::tool {
namespace {

using detail::ExprNode;
using detail::Op;
using detail::OpKind;

/// Where two meet, the result is the later.
enum class Quantity : std::uint8_t { integer, quotient, real };

Quantity quantity_of(DType type) { return is_float(type) ? Quantity::real : Quantity::integer; }

/// The operands that the node computes with, which leaves out conditions, bounds and indices.
std::span<const Expr> numbers_of(const ExprNode& node) {
  if (node.op == Op::load || node.op == Op::lookup || info(node.op).kind == OpKind::logical) return {};
  return std::span(node.operands).subspan(node.op == Op::select ? 1 : node.op == Op::reduce ? 2 : 0);
}

/// The kind of number in which the node works, given that in which its operands meet.
Quantity worked_in(const ExprNode& node, Quantity operands) {
  switch (node.op) {
    case Op::constant: return quantity_of(node.as<Scalar>().dtype());
    case Op::input: return quantity_of(node.as<Symbol>().dtype().value_or(f64));
    case Op::load: return quantity_of(node.as<detail::LoadOf>().field.options().dtype.value_or(f64));
    case Op::lookup: return quantity_of(std::ranges::max(node.as<Table>().values(), {}, &Scalar::dtype).dtype());
    case Op::cast: return quantity_of(node.as<DType>());
    case Op::physical: return Quantity::real;
    case Op::div: return std::max(operands, Quantity::quotient);
    default:
      return info(node.op).kind == OpKind::exact || info(node.op).kind == OpKind::math ? Quantity::real : operands;
  }
}

}  // namespace

bool integer_division_ends_in_float(const Expr& formula, DType stored) {
  const std::vector<Expr> parts = detail::post_order({&formula, 1});
  std::unordered_map<const ExprNode*, Quantity> quantities;
  std::vector<Symbol> counters;
  for (const Expr& part : parts) {
    if (part.node().op == Op::reduce) counters.push_back(part.node().as<detail::ReduceOver>().index);
  }
  for (const Expr& part : parts) {
    const ExprNode& node = part.node();
    Quantity met = Quantity::integer;
    bool takes_quotient = false;
    for (const Expr& operand : numbers_of(node)) {
      met = std::max(met, quantities.at(&operand.node()));
      takes_quotient |= quantities.at(&operand.node()) == Quantity::quotient;
    }
    const Quantity own = worked_in(node, met);
    if (takes_quotient && own == Quantity::real) return true;
    const bool counts = node.op == Op::input &&
                        std::ranges::any_of(counters, [&](const Symbol& k) { return k.same_as(node.as<Symbol>()); });
    const OpKind kind = info(node.op).kind;
    const bool is_for_integers = (kind == OpKind::integer || kind == OpKind::bitwise) && own != Quantity::real;
    quantities[&node] = counts || is_for_integers || kind == OpKind::comparison ? Quantity::integer : own;
  }
  return is_float(stored) && quantities.at(&formula.node()) == Quantity::quotient;
}

}  // namespace weft::tool
