#include "weft/dsl/lazy/tensors/graph_runner.hpp"

#include <map>

#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

GraphRunner::GraphRunner(graph::Graph graph, const SimulationOptions& options)
    : graph_(std::move(graph)),
      written_(graph::write_program(graph_, graph::find_storage(graph_), {}, options.stream)),
      simulation_(written_.program, Grid(), options) {
  int number = 0;
  for (const FieldPlan& field : simulation_.plan().fields) {
    const bool has_own_array = field.owner == number++ && field.is_temporary() && field.storage == Storage::array;
    if (has_own_array) temporary_bytes_ += field.interior.cells() * size_of(field.dtype);
  }
}

std::vector<std::shared_ptr<TensorValue>> GraphRunner::run(std::span<const Tensor> arrays,
                                                           std::span<const Tensor> numbers,
                                                           const std::shared_ptr<ArrayPool>& pool) {
  check_ahead(graph_, written_, arrays, numbers);
  std::map<int, std::shared_ptr<TensorValue>> values;
  const auto value_of = [&](int id) {
    const graph::Vertex& node = graph_[id];
    if (const auto* given = node.as<graph::Given>()) return arrays[given->position].node().value;
    std::shared_ptr<TensorValue>& value = values[id];
    if (!value) value = std::make_shared<TensorValue>(pool, node.shape, node.dtype);
    return value;
  };
  try {
    for (const auto& [id, field] : written_.fields) {
      // An input may have dropped out, as the subscripts for an axis of size 1 do.
      if (field.kind() == FieldKind::plain && simulation_.plan().find(field))
        simulation_.bind(field, value_of(id)->array());
    }
    for (const auto& [id, symbol] : written_.symbols) {
      simulation_.set(symbol, numbers[graph_[id].as<graph::Number>()->position].node().number);
    }
    simulation_.run();
  } catch (...) {
    release(FieldKind::plain);
    throw;
  }
  release(FieldKind::plain);
  std::vector<std::shared_ptr<TensorValue>> results;
  results.reserve(graph_.outputs.size());
  for (const int id : graph_.outputs) results.push_back(value_of(id));
  return results;
}

void GraphRunner::free_temporaries() { release(FieldKind::temporary); }

void GraphRunner::release(FieldKind kind) {
  for (const FieldPlan& entry : simulation_.plan().fields) {
    if (entry.field.kind() == kind) simulation_.release(entry.field);
  }
}

void check_ahead(const graph::Graph& graph, const graph::WrittenProgram& written, std::span<const Tensor> arrays,
                 std::span<const Tensor> numbers) {
  for (const int id : written.checked_ahead) {
    const graph::Vertex& operand = graph[graph[id].operands[0]];
    const auto* number = operand.as<graph::Number>();
    const TensorNode& source =
        (number != nullptr ? numbers[number->position] : arrays[operand.as<graph::Given>()->position]).node();
    const auto [lowest, highest] = number != nullptr ? std::pair(source.number, source.number) : source.value->range();
    graph::check_range(*graph[id].as<graph::Bounded>(), graph[id].dtype, lowest, highest);
  }
}

}  // namespace weft::detail
