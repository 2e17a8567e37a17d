#include <algorithm>
#include <map>
#include <set>

#include "tools/weft/show/forms.hpp"
#include "weft/ir/kernel/printer.hpp"

namespace weft::tool {
namespace {

/// Bit 0 says that an offset is read, and bit 1 that it is written.
using Marks = std::map<Index, int>;
constexpr std::array<std::string_view, 4> mark_letters{".", "r", "w", "x"};

/// Axis 0 runs to the right and axis 1 upwards. Each layer of the further axes that holds a mark is drawn by itself.
std::string drawn(const Marks& marks, int rank) {
  constexpr std::int64_t widest = 33;
  std::vector<CellAccess> touches;
  std::set<Index> layers;
  for (const auto& [offset, mark] : marks) {
    touches.push_back({offset});
    Index layer = offset;
    std::fill_n(layer.begin(), std::min(rank, 2), 0);
    layers.insert(layer);
  }
  const Box reach = reach_of(touches, rank);
  std::string text;
  if (rank == 0 || reach.extent(0) > widest || (rank > 1 && reach.extent(1) > widest)) {
    for (const auto& [offset, mark] : marks) text += concat("  ", mark_letters[mark], " at ", offset, '\n');
    return text;
  }
  for (Index cell : layers) {
    for (int axis = 2; axis < rank; ++axis)
      text += concat("  axis ", axis, " at ", cell[axis], axis + 1 == rank ? "\n" : ",");
    for (std::int64_t y = rank > 1 ? reach.upper[1] - 1 : 0; y >= (rank > 1 ? reach.lower[1] : 0); --y) {
      text += rank > 1 ? fmt::format("{:>5}", y) : "     ";
      if (rank > 1) cell[1] = y;
      for (cell[0] = reach.lower[0]; cell[0] < reach.upper[0]; ++cell[0]) {
        text += fmt::format("{:>4}", mark_letters[marks.contains(cell) ? marks.at(cell) : 0]);
      }
      text += '\n';
    }
    text += "     ";
    for (std::int64_t x = reach.lower[0]; x < reach.upper[0]; ++x) text += fmt::format("{:>4}", x);
    text += '\n';
  }
  return text;
}

std::string node_label(const detail::Body& body, const detail::Node& node) {
  using detail::Op;
  switch (node.op) {
    case Op::constant: return concat(node.constant());
    case Op::input: return body.inputs[node.payload].symbol ? body.inputs[node.payload].symbol->name() : "bound";
    case Op::coord: return concat("coord(", node.payload, ')');
    case Op::load: return detail::describe(body, body.places[node.payload]);
    case Op::lookup: return body.tables[node.payload].name + "[]";
    case Op::cast: return concat("cast to ", node.type);
    case Op::reduce: return concat(name_of(static_cast<detail::Combine>(node.payload)), "_over");
    default: return std::string(detail::info(node.op).spelling);
  }
}

}  // namespace

std::string footprint_text(const Part& part) {
  std::string text;
  for (const Footprint& footprint : part.function.footprints()) {
    Marks marks;
    bool computed = false;
    for (const auto& [touches, mark] : {std::pair{&footprint.reads, 1}, {&footprint.may_write, 2}}) {
      for (const CellAccess& touch : *touches) {
        if (touch.offset) marks[*touch.offset] |= mark;
        computed |= !touch.offset;
      }
    }
    text +=
        concat(detail::printed_name(footprint.field.name()), ": ", footprint.reads.size(), " read, ",
               footprint.may_write.size(), " written", computed ? ", some at places that are not fixed offsets" : "",
               '\n', drawn(marks, footprint.field.rank()));
  }
  return text;
}

std::string graphviz_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return result + '"';
}

std::string graph_of(const KernelFunction& function) {
  const detail::Body& body = function.body();
  std::string text = "digraph " + graphviz_string(function.name()) + " {\n  ordering=in;\n";
  for (const detail::NodeId id : detail::reachable(body, detail::effect_roots(body))) {
    std::string label = node_label(body, body[id]);
    if (body.tags.contains(id)) {
      for (const Tag& tag : body.tags.at(id)) label += concat(" [", tag, ']');
    }
    text += concat("  n", id, " [label=", graphviz_string(label), body[id].op == detail::Op::load ? ", shape=box" : "",
                   "];\n");
    detail::for_each_input(body, id, [&](detail::NodeId input) { text += concat("  n", input, " -> n", id, ";\n"); });
  }
  int effects = 0;
  const auto add_effect = [&](const std::string& label, detail::NodeId value) {
    ++effects;
    text += concat("  e", effects, " [label=", graphviz_string(label), ", shape=box, style=bold];\n  n", value, " -> e",
                   effects, ";\n");
  };
  for (const detail::Store& store : body.stores) {
    const detail::Place& place = body.places[store.place];
    add_effect(detail::describe(body, place) + (store.atomic_add ? " +=" : " ="), store.value);
    if (store.condition != detail::no_node)
      text += concat("  n", store.condition, " -> e", effects, " [label=when];\n");
    detail::for_each_input(
        place, [&](detail::NodeId index) { text += concat("  n", index, " -> e", effects, " [label=index];\n"); });
  }
  for (const detail::Reduction& reduction : body.reductions) {
    add_effect(concat(reduction.symbol->name(), " = ", name_of(reduction.combine)), reduction.value);
  }
  return text + "}\n";
}

}  // namespace weft::tool
