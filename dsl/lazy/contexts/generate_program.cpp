#include "weft/dsl/lazy/contexts/generate_program.hpp"

#include <algorithm>
#include <set>

#include "weft/dsl/lazy/tensors/capture.hpp"
#include "weft/dsl/lazy/tensors/graph_runner.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/core/storage_tags.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/plan/make_plan.hpp"
#include "weft/runtime/machine.hpp"

namespace weft {

using detail::fail;
using detail::quote;

namespace {

/// Without the temporaries that the planner inlines.
std::vector<detail::graph::Storage> planned_storage(const detail::graph::Graph& graph) {
  using detail::graph::Storage;
  std::vector<Storage> storage = find_storage(graph);
  if (std::ranges::count(storage, Storage::weighed) == 0) return storage;
  const detail::graph::WrittenProgram written = write_program(graph, storage, {}, std::nullopt);
  const detail::Plan plan = detail::make_plan({.program = written.program,
                                               .options = {.tile = false},
                                               .machine = detail::machine_of(Device::host()),
                                               .jit = no_jit,
                                               .runs_own_code = true});
  for (const auto& [id, field] : written.fields) {
    const std::optional<int> number = plan.find(field);
    if (storage[id] == Storage::weighed && (!number || plan.fields[*number].storage == detail::Storage::none))
      storage[id] = Storage::none;
  }
  return storage;
}

}  // namespace

const Field& GeneratedProgram::result(const std::string& name) const {
  const auto found = std::ranges::find(results_, name, &std::pair<std::string, Field>::first);
  if (found == results_.end())
    fail("this Program has no result ", quote(name), "; use a name that 'generate_program' was given");
  return found->second;
}

std::vector<std::pair<Field, Array>> GeneratedProgram::arrays() const {
  std::vector<std::pair<Field, Array>> copies;
  copies.reserve(inputs_.size());
  for (const auto& [field, tensor] : inputs_) copies.emplace_back(field, Array::copy_of(tensor.node().value->array()));
  return copies;
}

GeneratedProgram generate_program(const std::vector<std::pair<std::string, Tensor>>& results,
                                  const GenerateOptions& options) {
  std::shared_ptr<detail::ContextState> context;
  std::set<std::string> names;
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : results) {
    if (name.empty() || !names.insert(name).second)
      fail("each result needs a name of its own, but one is called ", quote(name));
    detail::check_usable(tensor.node(), context);
    if (tensor.node().trace)
      fail("the result ", quote(name),
           " depends on the arguments of a function that 'compile' is tracing; generate its Program outside");
    tensors.push_back(tensor);
  }
  detail::Capture captured = detail::capture(tensors, detail::KnownNumbers::constants);
  detail::graph::Graph& graph = captured.graph;
  std::set<int> taken;
  for (std::size_t k = 0; k < results.size(); ++k) {
    int& id = graph.outputs[k];
    // An input, or a result that already has a name, is copied.
    if (graph[id].as<detail::graph::Given>() != nullptr || !taken.insert(id).second) {
      graph.vertices.push_back({{id}, graph[id].dtype, graph[id].shape, detail::whole_window(graph[id].rank())});
      id = graph.size() - 1;
    }
    const Tag name = tags::named(results[k].first);
    std::erase_if(graph.vertices[id].tags, [&](const Tag& tag) { return tag.kind == name.kind; });
    graph.vertices[id].tags.insert(name);
  }

  const detail::graph::WrittenProgram written =
      detail::graph::write_program(graph, planned_storage(graph), options.propagate, std::nullopt);
  detail::check_ahead(graph, written, captured.arrays, captured.numbers);
  GeneratedProgram program(written.program);
  for (std::size_t k = 0; k < results.size(); ++k)
    program.results_.emplace_back(results[k].first, written.fields.at(graph.outputs[k]));
  for (const auto& [id, field] : written.fields) {
    if (const auto* given = graph[id].as<detail::graph::Given>())
      program.inputs_.emplace_back(field, captured.arrays[given->position]);
  }
  return program;
}

}  // namespace weft
