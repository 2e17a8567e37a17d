#include "weft/targets/c/export/frame.hpp"

#include <algorithm>

#include "weft/ir/call/find_frame.hpp"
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

/// Narrows the frame by the largest offset, as a call does whose arrays have no ghosts.
void print_inferred_ghosts(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  const Body& body = unit.body();
  std::vector<NodeId> needed = body.offsets;
  std::set<NodeId> bounded;
  while (!needed.empty()) {
    const NodeId id = needed.back();
    needed.pop_back();
    const Node& node = body[id];
    if (!bounded.insert(id).second || (node.varies == 0 && is_integer(node.type))) continue;
    if (range_text(body, node).empty()) {
      out.line("return {};", unit.status("the kernel's offsets vary too irregularly to infer ghost layers; give the "
                                         "arrays ghosts, or pass a box"));
      return;
    }
    for (const NodeId operand : std::span(node.operands).subspan(node.op == Op::select ? 1 : 0)) {
      if (operand != no_node && node.op != Op::lookup) needed.push_back(operand);
    }
  }

  const Addressing addressing;
  CellPrinter cell(body, addressing, scalars, out);
  for (const NodeId id : bounded) {
    if (body.varies(id) == 0) cell.evaluate(std::array{id});
    out.line("const weft_range r{} = {};", id,
             body.varies(id) == 0 ? fmt::format("weft_between({0}, {0})", cell.value(id)) : range_text(body, body[id]));
  }
  out.line("weft_range all = weft_between(0, 0);");
  for (const NodeId offset : body.offsets) out.line("all = weft_hull(all, r{});", offset);
  out.line("const double farthest = all.highest > -all.lowest ? all.highest : -all.lowest;");
  out.line("const i64 layers = farthest < WEFT_FAR ? (i64)farthest : WEFT_FAR;");
  if (has_moving_offset(body)) {
    out.line("for (int a = 0; a < {}; ++a) if (upper[a] - lower[a] <= 2 * layers) return {};", body.rank,
             unit.status(moving_offset_advice));
  }
  out.line("for (int a = 0; a < {}; ++a) lower[a] += layers, upper[a] = weft_most(lower[a], upper[a] - layers);",
           body.rank);
}

/// Leaves the common interior in `lower` and `upper`, and returns the axes that it covers.
Varies print_common_interior(ExportUnit& unit, SourceWriter& out) {
  const Body& body = unit.body();
  std::array<int, limits::axes> first_on_axis{};
  Varies covered = 0;
  for (int number = 0; number < std::ssize(body.fields); ++number) {
    const FieldUse& use = body.fields[number];
    for (int d = 0; use.by_offset && d < use.field.rank(); ++d) {
      const int axis = kernel_axis(use.field, d);
      const std::string below = fmt::format("b[{0}].lower[{1}] + b[{0}].ghost[{1}]", number, d);
      const std::string above = fmt::format("b[{0}].upper[{1}] - b[{0}].ghost[{1}]", number, d);
      if ((covered & with_axis(axis)) == 0) {
        covered |= with_axis(axis);
        first_on_axis[axis] = number;
        out.line("lower[{0}] = {1}, upper[{0}] = {2};", axis, below, above);
        out.line("i64 margin{} = b[{}].ghost[{}];", axis, number, d);
        continue;
      }
      out.line("if (lower[{0}] != {1} || upper[{0}] != {2}) return {3};", axis, below, above,
               unit.status(concat("the interior of ", unit.field_name(number), " is not that of ",
                                  unit.field_name(first_on_axis[axis]),
                                  "; pass arrays with the same interior, or say where to run with a box")));
      out.line("margin{0} = weft_least(margin{0}, b[{1}].ghost[{2}]);", axis, number, d);
    }
  }
  return covered;
}

void print_listed_rows(ExportUnit& unit, int list, SourceWriter& out) {
  const Body& body = unit.body();
  out.line("if (box) return {};",
           unit.status("the kernel runs over " + unit.field_name(list) + ", so it takes no box"));
  print_common_interior(unit, out);
  out.line("lower[0] = b[{0}].lower[0] + b[{0}].ghost[0], upper[0] = b[{0}].upper[0] - b[{0}].ghost[0];", list);
  for (int number = 0; number < std::ssize(body.fields); ++number) {
    if (!body.fields[number].field.list()) continue;
    out.line(
        "if (lower[0] != b[{0}].lower[0] + b[{0}].ghost[0] || upper[0] != b[{0}].upper[0] - b[{0}].ghost[0]) "
        "return {1};",
        number,
        unit.status(
            concat("field ", unit.field_name(number), " needs a value for each row of ", unit.field_name(list))));
  }
}

}  // namespace

void print_frame(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  const Body& body = unit.body();
  const CreateKernelConfig& config = unit.function().config();
  if (body.index_list) {
    print_listed_rows(unit, *body.index_list, out);
    return;
  }

  const bool sliced = !config.iteration_slice.empty();
  out.open("for (int a = 0; box && a < {}; ++a)", body.rank);
  out.line("lower[a] = box->lower[a], upper[a] = box->upper[a];");
  out.line("if (!weft_within(lower[a], {0}) || !weft_within(upper[a], {0})) return {1};",
           config.index_dtype == i32 ? "INT32_MAX" : "WEFT_FAR",
           unit.status(concat("a corner of the box is too far out for ", config.index_dtype, " indices")));
  if (sliced) out.line("upper[a] = weft_most(lower[a], upper[a]);");
  out.close();

  sliced ? out.open_scope() : out.open("if (!box)");
  const Varies covered = print_common_interior(unit, out);
  for (int axis = 0; axis < body.rank; ++axis) {
    if ((covered & with_axis(axis)) == 0) {
      out.line("if (!box) return {};", unit.status(concat("the kernel accesses no field by offset along axis ", axis,
                                                          ", so nothing says where it runs; pass a box")));
    } else if (config.ghost_layers.is_set()) {
      out.line("lower[{0}] += {1} - margin{0}, upper[{0}] = weft_most(lower[{0}], upper[{0}] + margin{0} - {2});", axis,
               config.ghost_layers[axis].lower, config.ghost_layers[axis].upper);
    }
  }
  if (!sliced && !config.ghost_layers.is_set()) {
    out.line("int infer = 1;");
    out.line("for (int i = 0; i < {}; ++i) infer &= !b[i].has_ghosts;", body.fields.size());
    out.line("for (int a = 0; a < {}; ++a) infer &= lower[a] < upper[a];", body.rank);
    out.open("if (infer)");
    print_inferred_ghosts(unit, scalars, out);
    out.close();
  }
  out.close();
}

}  // namespace weft::detail
