#include "weft/dsl/lazy/contexts/array_context.hpp"

#include <cmath>
#include <utility>

#include "weft/dsl/lazy/graph/distribution.hpp"
#include "weft/dsl/lazy/tensors/context_state.hpp"
#include "weft/dsl/lazy/tensors/elementwise.hpp"
#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft {

using detail::fail;

namespace {

Tensor ramp_of(std::int64_t count, const std::shared_ptr<detail::ContextState>& context) {
  Tensor ramp = detail::make_tensor(detail::graph::Ramp{}, {count}, i64, {});
  ramp.node().context = context;
  return ramp;
}

detail::Hold hold_to_thaw(const Array& array, Device device) {
  return detail::hold_of(array, detail::Intent::read, detail::storage_of(array).fresh_device(device));
}

}  // namespace

ArrayContext::ArrayContext(bool eager, Device device, const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(
          eager, options.grid, SimulationOptions{.device = device, .jit = options.jit, .stream = options.stream})) {}

Device ArrayContext::device() const { return state_->device(); }

Box ArrayContext::part(const Index& shape) const {
  detail::check_tensor_shape(shape);
  return detail::graph::part_of(shape, state_->grid());
}

Tensor ArrayContext::thaw(const Array& array) const {
  const detail::Hold source = hold_to_thaw(array, device());
  return thaw(source.view());
}

Tensor ArrayContext::thaw(const View& view) const {
  const Index shape = view.buffer().interior().shape();
  return thaw_from(view, shape, Index::filled(shape.size(), 0));
}

Tensor ArrayContext::thaw_part(const Array& part, const Index& shape) const {
  const detail::Hold source = hold_to_thaw(part, device());
  const Box own = this->part(shape);
  if (const Index given = source.view().buffer().interior().shape(); given != own.shape())
    fail("this rank's part of a tensor of shape ", shape, " is ", own, ", but 'thaw_part' was given the shape ", given);
  return thaw_from(source.view(), shape, own.lower);
}

Tensor ArrayContext::thaw_from(const View& view, const Index& shape, const Index& first) const {
  const Box own = part(shape);
  const std::shared_ptr<detail::ArrayPool>& pool = state_->pool();
  auto value = std::make_shared<detail::TensorValue>(pool, shape, own, view.dtype(), pool->usual_halo(shape));
  if (!own.empty()) {
    Buffer elements = view.buffer();
    elements.data =
        elements.address(detail::moved(detail::moved(own, detail::opposite(first)), elements.interior().lower).lower);
    elements.ghost = Index::filled(shape.size(), 0);
    elements.box = own;
    value->array().copy_from(View(elements, shape.size(), view.device()));
  }
  return detail::given_tensor(std::move(value), state_);
}

Array ArrayContext::freeze_part(const Tensor& tensor) const {
  const Array array = state_->evaluate({&tensor, 1}).front().node().value->hand_out(false);
  array.flush();
  return array;
}

Array ArrayContext::freeze(Tensor tensor) const {
  std::vector<Tensor> alone{std::exchange(tensor, {})};
  return freeze_all(std::move(alone)).front();
}

std::vector<Array> ArrayContext::freeze_all(std::vector<Tensor> tensors) const {
  tensors = state_->evaluate(tensors);
  std::vector<Array> arrays;
  for (const Tensor& tensor : tensors) {
    // What nobody else can reach needs no copy.
    const std::shared_ptr<detail::TensorValue>& value = tensor.node().value;
    const bool is_unshared = detail::TensorNode::is_last_handle(tensor) && value.use_count() == 1;
    const bool is_split = detail::graph::is_split(tensor.shape(), state_->grid());
    arrays.push_back(is_split ? state_->gather(tensor)->hand_out(true) : value->hand_out(is_unshared));
    arrays.back().flush();
  }
  return arrays;
}

void ArrayContext::evaluate_all(const std::vector<Tensor>& tensors) const { state_->evaluate(tensors); }

Tensor ArrayContext::full(const Index& shape, const Tensor& value, std::optional<DType> dtype) const {
  std::shared_ptr<detail::ContextState> context = state_;
  detail::check_usable(value.node(), context);
  const DType type = dtype.value_or(value.dtype());
  const Tensor spread = detail::spread_over("full", detail::promoted_to(type, value), shape);
  // A node of its own, since the value may be shared with other contexts.
  Tensor result = detail::make_tensor(detail::whole_window(shape.size()), shape, type, {spread});
  result.node().context = state_;
  return result;
}

Tensor ArrayContext::eye(std::int64_t size, DType dtype) const {
  const Tensor ramp = ramp_of(size, state_);
  return cast(dtype, ramp[{ellipsis, new_axis}] == ramp);
}

Tensor ArrayContext::arange(Scalar start, Scalar stop, Scalar step) const {
  const bool is_whole = !is_float(start.dtype()) && !is_float(stop.dtype()) && !is_float(step.dtype());
  double count = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (is_whole && step.bits() != 0) {
    const detail::WideInt span = detail::WideInt{stop.as<std::int64_t>()} - start.as<std::int64_t>();
    const auto stride = step.as<std::int64_t>();
    const detail::WideInt steps = (span + stride - (stride > 0 ? 1 : -1)) / stride;
    count = static_cast<double>(steps);
  }
  if (step.as<double>() == 0 || !(count <= static_cast<double>(limits::coordinate))) {
    fail("'arange' cannot count from ", start, " to ", stop, " with the step ", step);
  }
  const Tensor ramp = ramp_of(static_cast<std::int64_t>(std::max(count, 0.0)), state_);
  if (is_whole) return start.as<std::int64_t>() + ramp * step.as<std::int64_t>();
  const auto first = start.as<double>();
  return first + ramp * ((first + step.as<double>()) - first);  // NumPy's rounding
}

Tensor ArrayContext::linspace(double first, double last, std::int64_t count) const {
  const Tensor ramp = ramp_of(count, state_);
  if (count < 2) return full({count}, first);
  return where(ramp == count - 1, last, ramp * ((last - first) / static_cast<double>(count - 1)) + first);
}

}  // namespace weft
