#include "weft/dsl/lazy/contexts/traced_function.hpp"

#include <algorithm>

#include "weft/dsl/lazy/tensors/capture.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

class TracingScope {
 public:
  explicit TracingScope(std::shared_ptr<ContextState> context) : context_(std::move(context)) {
    context_->is_tracing = true;
  }
  TracingScope(const TracingScope&) = delete;
  TracingScope& operator=(const TracingScope&) = delete;
  ~TracingScope() { trace_->running = context_->is_tracing = false; }

  [[nodiscard]] Tensor stand_in_for(const Tensor& argument) const {
    const auto node = std::make_shared<TensorNode>(argument.node().action, argument.shape(), argument.dtype());
    node->weak = argument.node().weak;
    node->context = context_;
    node->trace = trace_;
    return Tensor(node);
  }

 private:
  std::shared_ptr<ContextState> context_;
  std::shared_ptr<Trace> trace_ = std::make_shared<Trace>();
};

/// What `f` captured is computed once, and not in each call. Views cost nothing, and may be far larger than their
/// source.
void evaluate_captured(ContextState& context, std::span<const Tensor> results, std::uint64_t first_age) {
  std::vector<Tensor> captured;
  tensors_in_order(results, [&](const Tensor& tensor) {
    const TensorNode& node = tensor.node();
    const bool goes_on = node.age >= first_age || node.tag || node.is<graph::Window>() || node.is<graph::KernelCall>();
    if (!goes_on && node.context) captured.push_back(tensor);
    return goes_on;
  });
  context.evaluate(captured);
}

void append_names(const std::string& name, std::size_t count, std::vector<std::string>& names) {
  for (std::size_t k = 0; k < count; ++k) names.push_back(count == 1 ? name : concat(name, '[', k, ']'));
}

/// One for each of the call's tensors.
std::vector<std::string> argument_names(const ArrayCall& call, const std::vector<std::string>& given) {
  if (!given.empty() && given.size() != call.counts.size()) {
    if (given.size() == call.tensors.size()) return given;
    fail("'arguments' has ", given.size(), " names, but the function was given ", call.counts.size(),
         " arguments with ", call.tensors.size(), " tensors; give a name for each of either");
  }
  std::vector<std::string> names;
  for (std::size_t k = 0; k < call.counts.size(); ++k)
    append_names(given.empty() ? concat("argument ", k) : given[k], call.counts[k], names);
  return names;
}

bool has_same_signature(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() && a.node().weak == b.node().weak;
}

}  // namespace

void check_next_state(const ArrayLoop& loop, const Leaves& result) {
  if (result.outline == loop.state.outline) return;
  fail("a repeated function must return a state like its first argument, but it has changed a size, a key or a plain ",
       "member; make a number that changes a 'Tensor'");
}

Tensor checked_condition(const Tensor& condition) {
  if (condition.rank() == 0 && condition.dtype() == boolean) return condition;
  fail("the condition of 'repeated_while' must be one boolean, but has the shape ", condition.shape(), " and holds ",
       condition.dtype(), "; compare, and reduce with 'any' or 'all'");
}

TracedFunction::TracedFunction(std::shared_ptr<ContextState> context, const ArrayCall& call,
                               const CompileOptions& options, bool is_passing)
    : context_(std::move(context)),
      own_plan_(is_passing ? options.plan.value_or(PlanOptions{}) : options.plan),
      is_loop_(call.loop) {
  const std::vector<std::string> names = argument_names(call, options.arguments);
  const TracingScope scope(context_);
  const std::uint64_t first_age = Tensor().node().age;
  std::vector<Tensor> stand_ins;
  std::map<const TensorNode*, std::size_t> positions;
  for (const Tensor& argument : call.tensors) {
    stand_ins.push_back(scope.stand_in_for(argument));
    positions.emplace(&stand_ins.back().node(), positions.size());
  }
  const Leaves result = call.function(stand_ins);
  model_ = result.model;
  outline_ = result.outline;
  std::vector<Tensor> roots = result.tensors;
  std::vector<std::string> root_names;
  append_names("result", roots.size(), root_names);
  for (const Tensor& root : roots) weak_results_.push_back(root.node().weak);
  if (is_loop_) {
    check_next_state(*call.loop, result);
    const std::span state = std::span(stand_ins).first(roots.size());
    is_steady_ = std::ranges::equal(roots, state, has_same_signature);
    if (!is_steady_) return;
    for (std::size_t k = 0; k < state.size(); ++k) root_names[k] = "next " + names[k];
    std::vector<Tensor> next = stand_ins;
    std::ranges::copy(roots, next.begin());
    roots.insert(roots.end(), state.begin(), state.end());
    if (call.loop->condition) roots.push_back(checked_condition(call.loop->condition(next)));
  }
  for (const Tensor& root : roots) check_usable(root.node(), context_);
  evaluate_captured(*context_, roots, first_age);

  Capture captured = capture(roots, KnownNumbers::constants);
  graph_ = std::move(captured.graph);
  for (std::size_t k = 0; k < root_names.size(); ++k) graph_.vertices[graph_.outputs[k]].name = root_names[k];
  const auto source_of = [&](const Tensor& input) {
    if (!input.node().trace) return InputSource(input);
    const std::size_t position = positions.at(&input.node());
    graph_.vertices[captured.ids.at(&input.node())].name = names[position];
    return InputSource(position);
  };
  std::ranges::transform(captured.arrays, std::back_inserter(arrays_), source_of);
  std::ranges::transform(captured.numbers, std::back_inserter(numbers_), source_of);
  if (is_loop_) carry_state(std::exchange(graph_.outputs, {}));
}

/// The roots are the results, the state and perhaps the condition.
void TracedFunction::carry_state(const std::vector<int>& roots) {
  const std::size_t count = weak_results_.size();
  if (roots.size() > 2 * count) graph_.condition = roots.back();
  for (std::size_t k = 0; k < count; ++k) {
    graph::Vertex& state = graph_.vertices[roots[count + k]];
    if (auto* given = std::get_if<graph::Given>(&state.action)) given->is_given_up = true;
    const bool is_empty = state.shape.product() == 0;
    graph_.carried.push_back({roots[is_empty ? count + k : k], roots[count + k]});
  }
}

const std::shared_ptr<GraphRunner>& TracedFunction::runner_for(const std::vector<int>& given_up) {
  if (const auto known = runners_.find(given_up); known != runners_.end()) return known->second;
  graph::Graph graph = graph_;
  std::map<int, graph::Given*> offered;
  for (int id = 0; id < graph.size(); ++id) {
    auto* given = std::get_if<graph::Given>(&graph.vertices[id].action);
    if (given != nullptr && std::ranges::binary_search(given_up, given->position))
      offered.emplace(id, given).first->second->is_given_up = true;
  }
  // Arrays that are of no use to it must not make it another graph, which would be compiled anew.
  std::vector<int> taken;
  if (!offered.empty()) {
    const graph::LoweredGraph lowered = lower_graph(graph, context_->grid());
    for (const auto& [id, given] : offered) {
      if (std::ranges::count(lowered.homes, lowered.ids[id]) > 1) taken.push_back(given->position);
    }
  }
  std::shared_ptr<GraphRunner> runner = taken.size() < given_up.size() ? runner_for(taken)
                                        : own_plan_                    ? context_->new_runner(graph, *own_plan_)
                                                                       : context_->runner_for(graph);
  return runners_.emplace(given_up, std::move(runner)).first->second;
}

Leaves TracedFunction::run(std::vector<Tensor> arguments, const GraphRunner::Drive& drive) {
  const auto tensor_of = [&](const InputSource& source) -> const Tensor& {
    const auto* position = std::get_if<std::size_t>(&source);
    return position != nullptr ? arguments[*position] : std::get<Tensor>(source);
  };
  GraphInputs inputs;
  for (const InputSource& source : arrays_) inputs.arrays.push_back(tensor_of(source).node().value);
  for (const InputSource& source : numbers_) inputs.numbers.push_back(tensor_of(source).node().number);
  arguments.clear();
  std::vector<int> given_up;
  for (int position = 0; !is_loop_ && position < std::ssize(arrays_); ++position) {
    if (inputs.arrays[position].use_count() == 1) given_up.push_back(position);
  }
  Leaves result{.model = model_, .tensors = context_->run(runner_for(given_up), inputs, drive)};
  for (const graph::Carry& carry : graph_.carried) {
    const graph::Vertex& state = graph_[carry.to];
    const auto* number = state.as<graph::Number>();
    result.tensors.push_back(number != nullptr
                                 ? number_tensor(inputs.numbers[number->position], false)
                                 : given_tensor(inputs.arrays[state.as<graph::Given>()->position], context_));
  }
  for (std::size_t k = 0; k < result.tensors.size(); ++k) result.tensors[k].node().weak = weak_results_[k];
  return result;
}

}  // namespace weft::detail
