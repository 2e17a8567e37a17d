#include "weft/dsl/lazy/tensors/apply_kernel.hpp"

#include <algorithm>

#include "weft/dsl/lazy/tensors/context_state.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"

namespace weft {
namespace detail {
namespace {

Tensor tensor_for(const Parameter& parameter, const KernelFunction& function,
                  const std::vector<TensorArgument>& arguments) {
  const auto identity = [](const auto& handle) { return handle.identity(); };
  const auto is_for_it = [&](const TensorArgument& argument) {
    return std::visit(identity, argument.parameter) == std::visit(identity, parameter.handle);
  };
  const auto count = std::ranges::count_if(arguments, is_for_it);
  if (count != 1) {
    fail("kernel ", quote(function.name()), " needs one tensor for ", quote(parameter.name), ", but was given ", count,
         parameter.written ? "; give it the values that cells have before the kernel writes them" : "");
  }
  const Tensor& value = std::ranges::find_if(arguments, is_for_it)->value;
  const auto* field = std::get_if<Field>(&parameter.handle);
  const int rank = field != nullptr ? field->rank() + field->options().components.size() : 0;
  if (value.rank() != rank || (field != nullptr && value.dtype() != parameter.dtype)) {
    fail(quote(parameter.name), " of kernel ", quote(function.name()), " needs ", rank, " axes of ", parameter.dtype,
         ", but its tensor has the shape ", value.shape(), " and holds ", value.dtype());
  }
  return value;
}

}  // namespace
}  // namespace detail

std::map<std::string, Tensor> apply_kernel(const Kernel& kernel, const std::vector<TensorArgument>& arguments) {
  const KernelFunction& function = kernel.function();
  const std::vector<Parameter> parameters = function.parameters();
  std::vector<Tensor> operands;
  operands.reserve(parameters.size());
  for (const Parameter& parameter : parameters) operands.push_back(detail::tensor_for(parameter, function, arguments));
  if (arguments.size() != parameters.size()) {
    detail::fail("kernel ", detail::quote(function.name()), " has ", parameters.size(), " parameters, but was given ",
                 arguments.size(), "; leave the others out");
  }
  const Tensor call = detail::make_tensor(detail::graph::KernelCall{kernel}, {}, boolean, operands);
  const std::shared_ptr<detail::ContextState>& context = call.node().context;
  if (context && context->device().target() != function.target()) {
    detail::fail("kernel ", detail::quote(function.name()), " has the target ", function.target(),
                 ", but its tensors are on ", context->device(), "; create it with that .target");
  }

  std::map<std::string, Tensor> results;
  std::vector<Tensor> all_results;
  int position = 0;
  const auto add = [&](const std::string& name, const Index& shape, DType type) {
    all_results.push_back(detail::make_tensor(detail::graph::KernelResult{position}, shape, type, {call}));
    results.emplace(name, all_results.back());
  };
  for (const Parameter& parameter : parameters) {
    if (parameter.written) add(parameter.name, operands[position].shape(), parameter.dtype);
    ++position;
  }
  for (const detail::Reduction& reduction : function.body().reductions) {
    if (reduction.symbol) add(reduction.symbol->name(), {}, reduction.result_type);
    ++position;
  }
  if (context && context->is_eager()) context->evaluate(all_results);
  return results;
}

}  // namespace weft
