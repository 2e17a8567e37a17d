#include "weft/dsl/lazy/tensors/context_state.hpp"

#include <algorithm>
#include <utility>

#include "weft/dsl/lazy/tensors/capture.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/plan/field_tags.hpp"
#include "weft/sim/engine/ranks.hpp"

namespace weft::detail {
namespace {

/// Also gives the value to what the tensor only labels.
void settle_tensor(Tensor tensor, const std::shared_ptr<TensorValue>& value) {
  for (bool is_label = true; is_label && tensor.node().context;) {
    TensorNode& node = tensor.node();
    is_label = std::exchange(node.tag, std::nullopt).has_value();
    node.action = graph::Given{};
    node.value = value;
    const std::vector<Tensor> operands = std::exchange(node.operands, {});
    if (is_label) tensor = operands[0];
  }
}

/// Tensors outlast each Program, so none may choose another split.
Grid with_fixed_split(const Grid& grid) {
  if (grid.rank() == 0) return grid;
  if (grid.sharing() == nullptr)
    fail("the 'grid' of a context says how ranks share its tensors; get it from 'mpi::distribute'");
  Sharing sharing = *grid.sharing();
  sharing.fixed_slabs = sharing.decomposition.slabs();
  return grid.shared_by(std::move(sharing));
}

}  // namespace

ContextState::ContextState(bool eager, const Grid& grid, SimulationOptions options)
    : eager_(eager), grid_(with_fixed_split(grid)), options_(std::move(options)) {
  if (options_.stream && device().is_host()) fail("this context runs on the CPU, so it takes no 'stream'");
}

Device ContextState::device() const { return device_among_ranks(grid_, options_.device); }

std::vector<Tensor> ContextState::evaluate(std::span<const Tensor> tensors) {
  std::shared_ptr<ContextState> self = shared_from_this();
  std::vector<Tensor> pending;
  for (const Tensor& tensor : tensors) {
    check_usable(tensor.node(), self);
    if (tensor.node().trace) {
      fail("a tensor of shape ", tensor.shape(), " has no value while 'compile' traces the function that computes it; ",
           "choose with 'where', or return it and look at it outside");
    }
    if (!tensor.node().is<graph::Given>()) pending.push_back(tensor);
  }
  std::vector<Tensor> results(tensors.begin(), tensors.end());
  if (pending.empty()) return results;

  const Capture captured = capture(pending, KnownNumbers::parameters);
  GraphInputs inputs = GraphInputs::of(captured.arrays, captured.numbers);
  const std::vector<Tensor> computed = run(runner_for(captured.graph), inputs);
  std::size_t next = 0;
  for (Tensor& result : results) {
    if (result.node().is<graph::Given>()) continue;
    computed[next].node().weak = result.node().weak;
    result = computed[next++];
  }
  for (std::size_t k = 0; k < pending.size(); ++k) settle_tensor(pending[k], computed[k].node().value);
  return results;
}

std::shared_ptr<TensorValue> ContextState::gather(const Tensor& tensor) {
  graph::Graph graph = capture({&tensor, 1}, KnownNumbers::parameters).graph;
  graph.outputs = {graph.add_copy(0)};
  graph.vertices.back().tags.insert(held_whole);
  GraphInputs inputs = GraphInputs::of({&tensor, 1}, {});
  return runner_for(graph)->run(inputs, pool_, run_once).front();
}

std::shared_ptr<GraphRunner> ContextState::new_runner(const graph::Graph& graph, const PlanOptions& plan) const {
  SimulationOptions options = options_;
  options.plan = plan;
  graph::LoweredGraph lowered = lower_graph(graph, grid_, eager_);
  if (graph.carried.empty()) lowered.lasting_tags = {lent_for_a_step};
  return std::make_shared<GraphRunner>(std::move(lowered), grid_, options);
}

std::shared_ptr<GraphRunner> ContextState::runner_for(const graph::Graph& graph) {
  return runners_.get(graph, [&] { return new_runner(graph, {}); });
}

std::vector<Tensor> ContextState::run(const std::shared_ptr<GraphRunner>& runner, GraphInputs& inputs,
                                      const GraphRunner::Drive& drive) {
  if (runner->temporary_bytes() > 0) limit_temporaries(runner);
  std::vector<Tensor> results;
  for (auto& value : runner->run(inputs, pool_, drive))
    results.push_back(given_tensor(std::move(value), shared_from_this()));
  return results;
}

/// A time step may take turns with a few Programs. Those that ran before them keep their code, but not their memory.
void ContextState::limit_temporaries(const std::shared_ptr<GraphRunner>& latest) {
  constexpr std::size_t most_holders = 8;
  std::erase_if(holding_temporaries_, [&](const auto& holder) { return holder.expired() || holder.lock() == latest; });
  holding_temporaries_.push_front(latest);
  if (holding_temporaries_.size() <= most_holders) return;
  holding_temporaries_.back().lock()->free_temporaries();
  holding_temporaries_.pop_back();
}

}  // namespace weft::detail
