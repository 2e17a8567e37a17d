#include "weft/dsl/lazy/tensors/tensor_node.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "weft/dsl/lazy/tensors/context_state.hpp"
#include "weft/ir/core/message.hpp"

namespace weft {
namespace detail {

TensorNode::TensorNode(graph::Action what, const Index& extents, DType type)
    : action(std::move(what)), shape(extents), dtype(type) {
  static std::atomic<std::uint64_t> made = 0;
  age = made.fetch_add(1, std::memory_order_relaxed);
}

TensorNode::~TensorNode() {
  // A node that is about to go hands its operands over first, so a long chain cannot overflow the stack.
  while (!operands.empty()) {
    const Tensor last = operands.back();
    operands.pop_back();
    if (!is_last_handle(last)) continue;
    operands.insert(operands.end(), last.node_->operands.begin(), last.node_->operands.end());
    last.node_->operands.clear();
  }
}

void check_usable(const TensorNode& node, std::shared_ptr<ContextState>& context) {
  if (node.trace && !node.trace->running) {
    fail("a tensor of shape ", node.shape, " has escaped from a function that 'compile' traced, and has no value; ",
         "return it from that function instead");
  }
  if (node.is_given_up)
    fail("this tensor was given up to a compiled function, and has no value; pass it without 'std::move' to keep it");
  if (!context) context = node.context;
  if (node.context && node.context != context) {
    fail("a tensor of shape ", node.shape, " belongs to another context; freeze it there and thaw it here");
  }
}

void check_tensor_shape(const Index& shape) {
  double cells = 1;
  for (const std::int64_t extent : shape) cells *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  const auto is_negative = [](std::int64_t extent) { return extent < 0; };
  if (shape.size() > limits::axes || std::ranges::any_of(shape, is_negative) ||
      cells > static_cast<double>(limits::coordinate)) {
    fail("a tensor has at most ", limits::axes, " axes and ", limits::coordinate,
         " elements, and no negative size, but this one would have the shape ", shape);
  }
}

Tensor make_tensor(graph::Action action, const Index& shape, DType dtype, std::vector<Tensor> operands, bool weak) {
  check_tensor_shape(shape);
  const auto node = std::make_shared<TensorNode>(std::move(action), shape, dtype);
  for (const Tensor& operand : operands) {
    check_usable(operand.node(), node->context);
    if (!node->trace) node->trace = operand.node().trace;
  }
  if (shape.product() == 0) {
    return given_tensor(std::make_shared<TensorValue>(Array(shape, {.dtype = dtype})), node->context);
  }
  node->weak = weak && shape.empty();
  node->operands = std::move(operands);
  return Tensor(node);
}

Tensor number_tensor(Scalar value, bool weak) {
  Tensor result = make_tensor(graph::Number{}, {}, value.dtype(), {}, weak);
  result.node().number = value;
  return result;
}

Tensor given_tensor(std::shared_ptr<TensorValue> value, std::shared_ptr<ContextState> context) {
  const auto node = std::make_shared<TensorNode>(graph::Given{}, value->shape(), value->array().dtype());
  node->value = std::move(value);
  node->context = std::move(context);
  return Tensor(node);
}

Tensor finished(const Tensor& result) {
  const TensorNode& node = result.node();
  const auto is_leaf = [](const Tensor& operand) { return operand.node().operands.empty(); };
  const bool is_view = node.operands.empty() || (node.is<graph::Window>() && is_leaf(node.operands[0]));
  if (node.context && node.context->is_eager() && !is_view) node.context->evaluate({&result, 1});
  return result;
}

Index broadcast_shape(std::string_view operation, std::span<const Tensor> operands) {
  Index shape;
  for (const Tensor& operand : operands) {
    Index other = operand.shape();
    const Index before = shape;
    if (other.size() > shape.size()) std::swap(shape, other);
    for (int axis = 0; axis < other.size(); ++axis) {
      std::int64_t& extent = shape[axis + shape.size() - other.size()];
      if (extent == 1) extent = other[axis];
      if (other[axis] == 1 || other[axis] == extent) continue;
      fail(quote(operation), " cannot broadcast the shapes ", before, " and ", operand.shape(),
           "; from the last axis back, their sizes must be equal or 1");
    }
  }
  return shape;
}

int axis_number(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail(quote(operation), " was given the axis ", axis, ", but there are ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<bool> listed_axes(std::string_view operation, const Axes& axes, int rank) {
  std::vector<bool> listed(rank);
  for (const std::int64_t axis : axes.list()) {
    const int number = axis_number(operation, axis, rank);
    if (listed[number]) fail(quote(operation), " was given the axis ", number, " twice, in ", axes.list());
    listed[number] = true;
  }
  return listed;
}

Tensor window_of(const Tensor& source, const Index& shape, graph::Window window) {
  if (shape == source.shape() && window == whole_window(shape.size())) return source;
  const TensorNode& node = source.node();
  const bool merges = node.is<graph::Window>() && node.context == node.operands[0].node().context;
  if (merges) {
    const graph::Window outer = std::exchange(window, std::get<graph::Window>(node.action));
    for (int k = 0; k < window.axes.size(); ++k) {
      if (window.steps[k] == 0) continue;
      const auto middle = static_cast<int>(window.axes[k]);
      window.starts[k] += window.steps[k] * outer.starts[middle];
      window.steps[k] *= outer.steps[middle];
      window.axes[k] = outer.axes[middle];
    }
  }
  for (int k = 0; k < window.axes.size(); ++k) {
    if (window.steps[k] == 0 || shape[static_cast<int>(window.axes[k])] == 1) window.axes[k] = window.steps[k] = 0;
  }
  return make_tensor(window, shape, node.dtype, {merges ? node.operands[0] : source});
}

Tensor reshaped_to(const Tensor& source, const Index& shape) {
  return shape == source.shape() ? source : make_tensor(graph::Reshape{}, shape, source.dtype(), {source});
}

Tensor spread_over(std::string_view operation, const Tensor& source, const Index& shape) {
  check_tensor_shape(shape);
  graph::Window window = whole_window(source.rank());
  for (int axis = 0; axis < source.rank(); ++axis) {
    const int target = axis + shape.size() - source.rank();
    if (target < 0 || (source.shape()[axis] != 1 && source.shape()[axis] != shape[target])) {
      fail(quote(operation), " cannot broadcast the shape ", source.shape(), " to ", shape,
           "; from the last axis back, each size must be the same or 1");
    }
    window.axes[axis] = target;
    window.steps[axis] = source.shape()[axis] == shape[target] ? 1 : 0;
  }
  return window_of(source, shape, window);
}

}  // namespace detail

Tensor Tensor::number(Scalar value) {
  return detail::number_tensor(is_integer(value.dtype()) ? value.fitted(i64).value_or(value) : value, true);
}

const Index& Tensor::shape() const { return node_->shape; }
DType Tensor::dtype() const { return node_->dtype; }

Tensor Tensor::tagged(const Tag& tag) const {
  if (size() == 0 || (node_->context && node_->context->is_eager())) return *this;
  Tensor result = detail::make_tensor(detail::graph::Reshape{}, shape(), dtype(), {*this}, node_->weak);
  result.node().tag = tag;
  return result;
}

}  // namespace weft
