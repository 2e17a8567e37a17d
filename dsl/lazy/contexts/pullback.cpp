#include "weft/dsl/lazy/contexts/pullback.hpp"

#include <algorithm>

#include "weft/dsl/assignments.hpp"
#include "weft/dsl/functions.hpp"
#include "weft/dsl/lazy/contexts/traced_function.hpp"
#include "weft/dsl/lazy/tensors/elementwise.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/dsl/statements.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/sim/engine/engine.hpp"

namespace weft::detail {

Pullback::Pullback(std::shared_ptr<ContextState> context, const graph::Graph& graph)
    : context_(std::move(context)),
      lowered_(lower_graph(graph, Grid())),
      written_(write_program(lowered_, {}, context_->options().stream)),
      simulation_(with_objectives(), Grid(), context_->options()) {}

/// An argument that is only handed on may have no field or symbol yet.
Expr Pullback::element_of(int id) {
  const graph::Vertex& node = lowered_.graph[id];
  if (node.as<graph::Number>() != nullptr && !written_.fields.contains(id))
    return written_.symbols.try_emplace(id, concat("number ", id), node.dtype).first->second;
  const FieldOptions options{.dtype = node.dtype, .shape = node.shape};
  return written_.fields.try_emplace(id, concat("array ", id), node.rank(), options).first->second();
}

Program Pullback::with_objectives() {
  const graph::Graph& graph = lowered_.graph;
  std::vector<int> results = graph.carried.empty() ? graph.outputs : std::vector<int>();
  for (const graph::Carry& carry : graph.carried) results.push_back(carry.to);
  std::vector<Statement> declarations;
  for (std::size_t number = 0; number < results.size(); ++number) {
    const graph::Vertex& node = graph[results[number]];
    if (!is_float(node.dtype) || node.shape.product() == 0) continue;
    const Field cotangent(concat("cotangent ", number), node.rank(), {.dtype = f64, .shape = node.shape});
    cotangents_.emplace(number, cotangent);
    objectives_.push_back(cotangent() * cast(f64, element_of(results[number])));
    declarations.emplace_back(set_sum(Symbol("objective", f64), objectives_.back()));
  }
  // A pass must not count on what only the first has opened with. What never runs still declares its fields.
  return {{written_.opening, written_.program, repeat(0, declarations)}, written_.program.config()};
}

Pullback::InputGradients Pullback::run(const GraphInputs& inputs, const std::vector<Tensor>& cotangents,
                                       std::int64_t passes, const std::function<bool(const graph::Vertex&)>& wanted) {
  const graph::Graph& graph = lowered_.graph;
  check_ahead(graph, written_, inputs);
  for (const auto& [number, field] : cotangents_) {
    const Tensor wide = spread_over("vjp", cotangents[number] * number_tensor(1.0, false), field.options().shape);
    simulation_.array(field).copy_from(context_->evaluate({&wide, 1}).front().node().value->array());
  }
  GradientOptions options;
  std::vector<int> arrays;
  std::vector<int> numbers;
  for (const auto& [id, field] : written_.fields) {
    const auto* given = graph[id].as<graph::Given>();
    if (given == nullptr || !simulation_.plan().find(field)) continue;
    simulation_.array(field).copy_from(inputs.arrays[given->position]->array());
    if (!is_float(graph[id].dtype) || !wanted(graph[id])) continue;
    options.fields.push_back(field);
    arrays.push_back(given->position);
  }
  for (const auto& [id, symbol] : written_.symbols) {
    const auto* number = graph[id].as<graph::Number>();
    if (number == nullptr) continue;
    simulation_.set(symbol, inputs.numbers[number->position]);
    const auto is_own = [&, &symbol = symbol](const Symbol& other) { return other.same_as(symbol); };
    const bool is_read = std::ranges::any_of(simulation_.symbols(), is_own) || graph.is_carried(id);
    if (!is_float(graph[id].dtype) || !wanted(graph[id]) || !is_read) continue;
    options.symbols.push_back(symbol);
    numbers.push_back(number->position);
  }
  // The checks of subscripts change nothing.
  for_each_task<CallTask>(simulation_.plan().reference, [&](const CallTask& task) {
    if (task.writes.empty()) options.calls[task.call.name] = [](AdjointCall& /*call*/) {};
  });
  if (objectives_.empty() || (arrays.empty() && numbers.empty())) return {};

  if (!gradient_ || passes != passes_) gradient_.emplace(simulation_, passes_ = passes, objectives_, options);
  simulation_.set_step(0);
  const Gradients gradients = gradient_->run();
  InputGradients result;
  for (std::size_t k = 0; k < arrays.size(); ++k)
    result.arrays.emplace(arrays[k],
                          given_tensor(std::make_shared<TensorValue>(gradients.array(options.fields[k])), context_));
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    const Scalar slope = gradients.get<double>(options.symbols[k]);
    result.numbers.emplace(numbers[k], number_tensor(slope.cast(loaded_type(*options.symbols[k].dtype())), false));
  }
  return result;
}

std::vector<Tensor> TracedFunction::pull_back(const std::vector<Tensor>& arguments, const Leaves& cotangent,
                                              std::int64_t passes) {
  if (context_->grid().sharing() != nullptr)
    fail("'vjp' and 'grad' need a context with no 'grid'; on many ranks, 'differentiate' a Simulation");
  if (cotangent.outline != outline_)
    fail("the cotangent of 'vjp' must have the sizes, keys and plain members of the function's result");
  const auto position_of = [](const InputSource& source) { return std::get_if<std::size_t>(&source); };
  const auto tensor_of = [&](const InputSource& source) -> const Tensor& {
    return position_of(source) != nullptr ? arguments[*position_of(source)] : std::get<Tensor>(source);
  };
  GraphInputs inputs;
  for (const InputSource& source : arrays_) inputs.arrays.push_back(tensor_of(source).node().value);
  for (const InputSource& source : numbers_) inputs.numbers.push_back(tensor_of(source).node().number);
  const auto is_argument = [&](const graph::Vertex& input) {
    const auto* given = input.as<graph::Given>();
    return position_of(given != nullptr ? arrays_[given->position] : numbers_[input.as<graph::Number>()->position]) !=
           nullptr;
  };
  if (!pullback_) pullback_ = std::make_shared<Pullback>(context_, graph_);
  const auto [by_array, by_number] = pullback_->run(inputs, cotangent.tensors, passes, is_argument);

  std::vector<Tensor> gradients;
  gradients.reserve(arguments.size());
  for (const Tensor& argument : arguments)
    gradients.push_back(spread_over("vjp", number_tensor(Scalar(0).cast(argument.dtype()), false), argument.shape()));
  for (const auto& [position, gradient] : by_array) gradients[*position_of(arrays_[position])] = gradient;
  for (const auto& [position, gradient] : by_number) gradients[*position_of(numbers_[position])] = gradient;
  return gradients;
}

}  // namespace weft::detail
