#include "weft/targets/c/export/largest_offset.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

/// Bounds on a node that varies, from those on its operands. Empty where the operation is too irregular.
std::string range_text(const Body& body, const Node& node) {
  const auto [a, b, c] = node.operands;
  const auto between = [&](std::string_view pattern) {
    return "weft_between(" + fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", b)) + ")";
  };
  if (!is_signed_integer(node.type) || size_of(node.type) < 4) return {};
  switch (node.op) {
    case Op::coord: return fmt::format("weft_between(lower[{0}], upper[{0}] - 1)", node.payload);
    case Op::cast: return concat('r', a);
    case Op::neg: return between("-r{a}.lowest, -r{a}.highest");
    case Op::add: return between("r{a}.lowest + r{b}.lowest, r{a}.highest + r{b}.highest");
    case Op::sub: return between("r{a}.lowest - r{b}.highest, r{a}.highest - r{b}.lowest");
    case Op::bound_index: return between("r{a}.lowest, r{b}.highest > r{a}.lowest ? r{b}.highest - 1 : r{a}.lowest");
    case Op::select: return fmt::format("weft_hull(r{}, r{})", b, c);
    case Op::mul:
      return concat("weft_hull(", between("r{a}.lowest * r{b}.lowest, r{a}.lowest * r{b}.highest"), ", ",
                    between("r{a}.highest * r{b}.lowest, r{a}.highest * r{b}.highest"), ')');
    case Op::lookup: {
      const auto [least, most] = std::ranges::minmax(body.tables[node.payload].values, {}, &Scalar::as<std::int64_t>);
      return concat("weft_between(", least.cast(f64), ", ", most.cast(f64), ')');
    }
    default: return {};
  }
}

}  // namespace

std::string print_largest_offset(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  std::vector<NodeId> needed = body.offsets;
  std::set<NodeId> bounded;
  while (!needed.empty()) {
    const NodeId id = needed.back();
    needed.pop_back();
    const Node& node = body[id];
    if (!bounded.insert(id).second || (node.varies == 0 && is_integer(node.type))) continue;
    if (range_text(body, node).empty()) return "-1";
    for (const NodeId operand : std::span(node.operands).subspan(node.op == Op::select ? 1 : 0)) {
      if (operand != no_node && node.op != Op::lookup) needed.push_back(operand);
    }
  }

  const Addressing addressing;
  out.line("weft_range all = weft_between(0, 0);");
  out.open_scope();
  CellPrinter cell(body, addressing, scalars, out);
  for (const NodeId id : bounded) {
    if (body.varies(id) == 0) cell.evaluate(std::array{id});
    out.line("const weft_range r{} = {};", id,
             body.varies(id) == 0 ? fmt::format("weft_between({0}, {0})", cell.value(id)) : range_text(body, body[id]));
  }
  for (const NodeId offset : body.offsets) out.line("all = weft_hull(all, r{});", offset);
  out.close();
  out.line("const double farthest = all.highest > -all.lowest ? all.highest : -all.lowest;");
  return "farthest < WEFT_FAR ? (i64)farthest : WEFT_FAR";
}

}  // namespace weft::detail
