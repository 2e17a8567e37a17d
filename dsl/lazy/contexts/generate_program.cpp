#include "weft/dsl/lazy/contexts/generate_program.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "weft/dsl/lazy/tensors/capture.hpp"
#include "weft/dsl/lazy/tensors/context_state.hpp"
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

/// Leaves out the temporaries that the planner inlines. Returns the ghosts that the arrays then need, by node.
std::map<int, Index> follow_planner(detail::graph::LoweredGraph& lowered) {
  using detail::graph::Storage;
  const detail::graph::WrittenProgram written = write_program(lowered, {}, std::nullopt);
  const detail::Plan plan = detail::make_plan({.program = written.program,
                                               .options = {.tile = false},
                                               .machine = detail::machine_of(Device::host()),
                                               .jit = no_jit,
                                               .runs_own_code = true});
  std::map<int, Index> ghosts;
  for (const auto& [id, field] : written.fields) {
    const std::optional<int> number = plan.find(field);
    ghosts[id] = number ? plan.fields[*number].ghost : Index::filled(field.rank(), 0);
    if (lowered.storage[id] == Storage::weighed && (!number || plan.fields[*number].storage == detail::Storage::none))
      lowered.storage[id] = Storage::none;
  }
  return ghosts;
}

std::vector<Tensor> checked_results(const std::vector<std::pair<std::string, Tensor>>& results) {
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
  if (context && context->grid().sharing() != nullptr)
    fail("'generate_program' cannot be distributed; give it tensors of a context with no 'grid'");
  return tensors;
}

void name_results(detail::graph::Graph& graph, const std::vector<std::pair<std::string, Tensor>>& results) {
  std::set<int> taken;
  for (std::size_t k = 0; k < results.size(); ++k) {
    int& id = graph.outputs[k];
    // An input, or a result that already has a name, is copied.
    if (graph[id].as<detail::graph::Given>() != nullptr || !taken.insert(id).second) id = graph.add_copy(id);
    const Tag name = tags::named(results[k].first);
    std::erase_if(graph.vertices[id].tags, [&](const Tag& tag) { return tag.kind == name.kind; });
    graph.vertices[id].tags.insert(name);
  }
}

void name_arguments(detail::Capture& captured, const std::vector<std::pair<std::string, Tensor>>& arguments) {
  for (const auto& [name, tensor] : arguments) {
    const auto id = captured.ids.find(&tensor.node());
    if (id == captured.ids.end() || captured.graph[id->second].as<detail::graph::Given>() == nullptr)
      fail("the argument ", quote(name), " is no thawed or evaluated tensor that the results are computed from");
    captured.graph.vertices[id->second].name = name;
  }
}

}  // namespace

const Field& GeneratedProgram::result(const std::string& name) const {
  const auto found = std::ranges::find(results_, name, &std::pair<std::string, Field>::first);
  if (found == results_.end())
    fail("this Program has no result ", quote(name), "; use a name that 'generate_program' was given");
  return found->second;
}

const Field& GeneratedProgram::field(const Tensor& tensor) const {
  const auto found = std::ranges::find(fields_, &tensor.node(), [](const auto& entry) { return &entry.first.node(); });
  if (found == fields_.end()) {
    fail("this Program has no field for that tensor of shape ", tensor.shape(),
         "; if its results are computed from it, tag it 'tags::named'");
  }
  return found->second;
}

std::vector<std::pair<Field, Array>> GeneratedProgram::arrays() const {
  std::vector<std::pair<Field, Array>> copies;
  copies.reserve(inputs_.size());
  for (const auto& [field, tensor, ghost] : inputs_) {
    copies.emplace_back(field, Array(tensor.shape(), {.dtype = tensor.dtype(), .ghost = ghost}));
    copies.back().second.copy_from(tensor.node().value->array());
  }
  return copies;
}

GeneratedProgram generate_program(const std::vector<std::pair<std::string, Tensor>>& results,
                                  const GenerateOptions& options) {
  const std::vector<Tensor> tensors = checked_results(results);
  detail::Capture captured = detail::capture(tensors, detail::KnownNumbers::constants);
  name_results(captured.graph, results);
  name_arguments(captured, options.arguments);
  detail::graph::LoweredGraph lowered = lower_graph(captured.graph, Grid());
  const std::map<int, Index> ghosts = follow_planner(lowered);
  const detail::graph::Graph& graph = lowered.graph;
  const detail::graph::WrittenProgram written = write_program(lowered, options.propagate, std::nullopt);
  detail::check_ahead(graph, written, detail::GraphInputs::of(captured.arrays, captured.numbers));

  GeneratedProgram program(written.program);
  for (std::size_t k = 0; k < results.size(); ++k)
    program.results_.emplace_back(results[k].first, written.fields.at(graph.outputs[k]));
  std::map<int, int> last_in_home;
  for (const auto& [id, field] : written.fields) {
    last_in_home[lowered.homes[id]] = id;
    if (const auto* given = graph[id].as<detail::graph::Given>())
      program.inputs_.push_back({field, captured.arrays[given->position], ghosts.at(id)});
  }
  for (const Tensor& tensor : detail::tensors_in_order(tensors, [](const Tensor&) { return true; })) {
    const int id = lowered.ids[captured.ids.at(&tensor.node())];
    if (written.fields.contains(id) && last_in_home[lowered.homes[id]] == id)
      program.fields_.emplace_back(tensor, written.fields.at(id));
  }
  return program;
}

}  // namespace weft
