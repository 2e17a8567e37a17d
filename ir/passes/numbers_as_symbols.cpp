#include "weft/ir/passes/numbers_as_symbols.hpp"

#include <algorithm>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {
namespace {

/// A GPU's kernels have little room for parameters.
constexpr int most_symbols_and_numbers = 64;

/// The nodes whose being constant shapes the loops or the addresses, or makes an instruction far cheaper.
std::vector<NodeId> shaping_nodes(const Body& body) {
  std::vector<NodeId> roots = check_roots(body);
  for (const AxisRange& range : body.ranges) roots.insert(roots.end(), {range.start, range.stop});
  for (const Place& place : body.places) for_each_input(place, [&](NodeId id) { roots.push_back(id); });
  for (const Subscript& subscript : body.cell) roots.push_back(subscript.dynamic);
  for (const Node& node : body.nodes) {
    if (node.op == Op::bound_index) roots.insert(roots.end(), {node.operands[0], node.operands[1]});
    const bool divides_or_shifts = info(node.op).kind == OpKind::integer || node.op == Op::div;
    if (divides_or_shifts && is_integer(node.type) && body[node.operands[1]].op == Op::constant)
      roots.push_back(node.operands[1]);
  }
  return reachable(body, roots);
}

}  // namespace

GeneralKernel with_numbers_as_symbols(const KernelFunction& function) {
  Body body = function.body();
  const std::vector<NodeId> shaping = shaping_nodes(body);
  const std::vector<NodeId> live = reachable(body, effect_and_check_roots(body));
  const auto symbols = std::ranges::count(body.inputs, Input::Kind::symbol, &Input::kind);
  Numbers numbers{.position = static_cast<int>(symbols)};
  std::vector<NodeId> replaced;
  for (NodeId id = 0; id < std::ssize(body.nodes); ++id) {
    Node& node = body.nodes[id];
    if (node.op != Op::constant || node.type == boolean) continue;
    const bool is_live = std::ranges::binary_search(live, id);
    if (std::ranges::binary_search(shaping, id) && !(is_live && is_float(node.type))) continue;
    if (is_live) {
      replaced.push_back(id);
    } else {
      node.payload = 0;  // what folding has left behind would still tell the kernels apart
    }
  }
  if (symbols + std::ssize(replaced) > most_symbols_and_numbers) return {function};

  for (Node& node : body.nodes) {
    if (node.op == Op::input && node.index() >= symbols) node.payload += replaced.size();
  }
  for (const NodeId id : replaced) {
    Node& node = body.nodes[id];
    const auto position = symbols + std::ssize(numbers.values);
    numbers.values.push_back(node.constant());
    body.inputs.insert(body.inputs.begin() + position, {.type = node.type, .symbol = Symbol("number", node.type)});
    node = {.op = Op::input, .type = node.type, .payload = static_cast<std::uint64_t>(position)};
  }
  return {function_of(std::move(body), function.config()), std::move(numbers)};
}

}  // namespace weft::detail
