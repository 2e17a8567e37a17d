#include "weft/dsl/lazy/contexts/compiled_array_function.hpp"

#include <algorithm>
#include <map>

#include "weft/dsl/lazy/graph/elements.hpp"
#include "weft/dsl/lazy/tensors/capture.hpp"
#include "weft/dsl/lazy/tensors/context_state.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"

namespace weft::detail {
namespace {

/// Where a traced graph gets one of its inputs: from the argument at a position, or from a tensor that `f` captured.
using InputSource = std::variant<std::size_t, Tensor>;

struct TracedFunction {
  std::shared_ptr<const void> model;
  std::shared_ptr<GraphRunner> runner;
  std::vector<InputSource> arrays;
  std::vector<InputSource> numbers;
  std::vector<bool> weak_results;
};

class TracingScope {
 public:
  explicit TracingScope(ContextState& context) : context_(context) { context.is_tracing = true; }
  TracingScope(const TracingScope&) = delete;
  TracingScope& operator=(const TracingScope&) = delete;
  ~TracingScope() { trace->running = context_.is_tracing = false; }

  std::shared_ptr<Trace> trace = std::make_shared<Trace>();

 private:
  ContextState& context_;
};

/// Arrays are evaluated, and what came from numbers alone becomes a number again.
void prepare_arguments(ContextState& context, std::vector<Tensor>& arguments) {
  const auto is_plain_number = [](const Tensor& argument) {
    return argument.node().weak && argument.node().is_known_number();
  };
  std::vector<Tensor> pending;
  std::ranges::remove_copy_if(arguments, std::back_inserter(pending), is_plain_number);
  const std::vector<Tensor> values = context.evaluate(pending);
  auto value = values.begin();
  for (Tensor& argument : arguments) {
    if (is_plain_number(argument)) continue;
    argument = *value++;
    if (argument.node().weak) argument = number_tensor(graph::single_element(argument.node().value->array()), true);
  }
}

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

TracedFunction trace_function(std::shared_ptr<ContextState> context, const std::vector<Tensor>& arguments,
                              const Traces::Function& function) {
  const TracingScope scope(*context);
  const std::uint64_t first_age = Tensor().node().age;
  std::vector<Tensor> stand_ins;
  std::map<const TensorNode*, std::size_t> positions;
  for (const Tensor& argument : arguments) {
    const auto node = std::make_shared<TensorNode>(argument.node().action, argument.shape(), argument.dtype());
    node->weak = argument.node().weak;
    node->context = context;
    node->trace = scope.trace;
    positions.emplace(node.get(), stand_ins.size());
    stand_ins.emplace_back(node);
  }
  const auto [model, results] = function(stand_ins);
  TracedFunction traced{.model = model};
  for (const Tensor& result : results) {
    check_usable(result.node(), context);
    traced.weak_results.push_back(result.node().weak);
  }
  evaluate_captured(*context, results, first_age);

  const Capture captured = capture(results, KnownNumbers::constants);
  const auto source_of = [&](const Tensor& input) {
    return input.node().trace ? InputSource(positions.at(&input.node())) : InputSource(input);
  };
  std::ranges::transform(captured.arrays, std::back_inserter(traced.arrays), source_of);
  std::ranges::transform(captured.numbers, std::back_inserter(traced.numbers), source_of);
  traced.runner = context->runner_for(captured.graph);
  return traced;
}

std::vector<Tensor> inputs_from(const std::vector<InputSource>& sources, const std::vector<Tensor>& arguments) {
  std::vector<Tensor> inputs;
  inputs.reserve(sources.size());
  for (const InputSource& source : sources) {
    const auto* position = std::get_if<std::size_t>(&source);
    inputs.push_back(position != nullptr ? arguments[*position] : std::get<Tensor>(source));
  }
  return inputs;
}

}  // namespace

struct Traces::Data {
  using Signature = std::pair<std::string, std::vector<std::tuple<Index, DType, bool>>>;

  std::shared_ptr<ContextState> context;
  Recent<Signature, TracedFunction> traced{256};
  int count = 0;
};

Traces::Traces(std::shared_ptr<ContextState> context) : data_(std::make_shared<Data>(Data{std::move(context)})) {}

int Traces::count() const { return data_->count; }

Traces::Outcome Traces::call(const std::string& outline, std::vector<Tensor> arguments,
                             const Function& function) const {
  ContextState& context = *data_->context;
  for (const Tensor& argument : arguments) check_usable(argument.node(), data_->context);
  // Within another trace, the function becomes a part of that.
  if (context.is_eager() || context.is_tracing) {
    Outcome outcome = function(arguments);
    for (const Tensor& result : outcome.tensors) check_usable(result.node(), data_->context);
    return outcome;
  }
  prepare_arguments(context, arguments);
  Data::Signature signature{outline, {}};
  for (const Tensor& argument : arguments)
    signature.second.emplace_back(argument.shape(), argument.dtype(), argument.node().weak);
  const TracedFunction& traced = data_->traced.get(signature, [&] {
    ++data_->count;
    return trace_function(data_->context, arguments, function);
  });
  Outcome outcome{traced.model, context.run(traced.runner, inputs_from(traced.arrays, arguments),
                                            inputs_from(traced.numbers, arguments))};
  for (std::size_t k = 0; k < outcome.tensors.size(); ++k) outcome.tensors[k].node().weak = traced.weak_results[k];
  return outcome;
}

std::vector<Tensor> picked_by(const std::vector<Tensor>& numbers, const std::vector<Tensor>& tensors) {
  std::vector<Tensor> picked;
  picked.reserve(numbers.size());
  for (const Tensor& number : numbers) picked.push_back(tensors[number.node().number.bits()]);
  return picked;
}

}  // namespace weft::detail
