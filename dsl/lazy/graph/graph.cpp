#include "weft/dsl/lazy/graph/graph.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/core/storage_tags.hpp"

namespace weft::detail::graph {

Window whole_window(int rank) {
  Window window{Index::filled(rank, 0), Index::filled(rank, 0), Index::filled(rank, 1)};
  for (int axis = 0; axis < rank; ++axis) window.axes[axis] = axis;
  return window;
}

std::optional<Index> offset_of(const Window& window, const Index& shape) {
  if (window.axes.size() != shape.size()) return std::nullopt;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool follows = window.steps[axis] == 1 && window.axes[axis] == axis;
    if (!follows && (window.steps[axis] != 0 || shape[axis] != 1)) return std::nullopt;
  }
  return window.starts;
}

bool Graph::is_carried(int id) const { return std::ranges::count(carried, id, &Carry::to) > 0; }

std::vector<int> Graph::roots() const {
  std::vector<int> all = outputs;
  for (const Carry& carry : carried) all.push_back(carry.from);
  if (condition) all.push_back(*condition);
  return all;
}

void Graph::renumber_roots(const std::vector<int>& ids) {
  for (int& output : outputs) output = ids[output];
  for (Carry& carry : carried) carry = {ids[carry.from], ids[carry.to]};
  if (condition) condition = ids[*condition];
}

std::vector<int> Graph::reorder(const std::vector<int>& order) {
  std::vector<int> ids(order.size());
  std::vector<Vertex> before = std::exchange(vertices, {});
  for (const int id : order) {
    ids[id] = size();
    vertices.push_back(std::move(before[id]));
  }
  for (Vertex& node : vertices) {
    for (int& operand : node.operands) operand = ids[operand];
    for (Border& border : node.borders) border.source = ids[border.source];
  }
  renumber_roots(ids);
  return ids;
}

int Graph::add_copy(int id) {
  vertices.push_back({{id}, vertices[id].dtype, vertices[id].shape, whole_window(vertices[id].rank())});
  return size() - 1;
}

std::optional<std::string> name_tag_of(const Vertex& node) {
  const auto tag = std::ranges::find(node.tags, tags::named("").kind, &Tag::kind);
  return tag == node.tags.end() ? std::nullopt : std::optional(tag->value);
}

bool is_plain_number(const Graph& graph, int id) {
  const auto* apply = graph[id].as<Apply>();
  if (graph[id].as<Bounded>() != nullptr || (apply != nullptr && apply->op == Op::cast)) id = graph[id].operands[0];
  if (name_tag_of(graph[id]) || graph[id].tags.contains(tags::stored)) return false;
  return graph[id].as<Number>() != nullptr || graph[id].as<Constant>() != nullptr;
}

void check_range(const Bounded& bounds, DType type, Scalar lowest, Scalar highest) {
  for (const Scalar value : {highest, lowest}) {
    const std::optional<Scalar> wide = value.fitted(i64);
    if (wide && wide->as<std::int64_t>() >= bounds.lowest && wide->as<std::int64_t>() <= bounds.highest) continue;
    if (bounds.use == Bounded::Use::exponent) {
      fail("'pow' cannot raise integers to the negative power ", value, "; cast the base to a float");
    }
    if (bounds.use == Bounded::Use::subscript) {
      fail("the index ", value, " is out of range for an axis of size ", bounds.highest + 1, "; expected ",
           bounds.lowest, " to ", bounds.highest);
    }
    fail("the number ", value, " does not fit ", quote(name_of(type)),
         ", the type of the tensor that it meets; cast that tensor to a wider type");
  }
}

}  // namespace weft::detail::graph
