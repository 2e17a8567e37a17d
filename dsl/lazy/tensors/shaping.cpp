#include "weft/dsl/lazy/tensors/shaping.hpp"

#include <algorithm>

#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"

namespace weft {

using detail::fail;
using detail::finished;
using detail::make_tensor;
using detail::reshaped_to;

namespace {

Tensor rolled_by(const Tensor& a, const Index& shifts, const Index& axes) {
  if (shifts.size() != axes.size())
    fail("'roll' needs one shift for each of the axes ", axes, ", but was given ", shifts);
  Index total = Index::filled(a.rank(), 0);
  for (int k = 0; k < axes.size(); ++k) {
    const int axis = detail::axis_number("roll", axes[k], a.rank());
    const std::int64_t extent = std::max<std::int64_t>(a.shape()[axis], 1);
    total[axis] = (total[axis] + shifts[k] % extent) % extent;
  }
  return make_tensor(detail::graph::Extend{total}, a.shape(), a.dtype(), {a});
}

/// Where the tensor lies in the padded one, and the shape of that.
std::pair<Index, Index> padded_place(const Tensor& a, const GhostLayers& widths) {
  if (!widths.fits_rank(a.rank())) fail("'pad' needs one width, or one for each axis of the shape ", a.shape());
  Index starts;
  Index shape;
  for (int axis = 0; axis < a.rank(); ++axis) {
    const auto [lower, upper] = widths[axis];
    if (std::min(lower, upper) < 0 || std::max(lower, upper) > limits::coordinate) {
      fail("'pad' takes widths from 0 to ", limits::coordinate, ", but was given ", lower, " and ", upper, " on axis ",
           axis);
    }
    starts.push_back(lower);
    shape.push_back(lower + a.shape()[axis] + upper);
  }
  return {starts, shape};
}

Tensor side_by_side(std::string_view operation, const std::vector<Tensor>& parts, int along) {
  const DType type = detail::promoted_type(parts);
  Index shape = parts[0].shape();
  const int axis = detail::axis_number(operation, along, shape.size());
  shape[axis] = 0;
  detail::graph::Assemble assemble{.disjoint = true};
  std::vector<Tensor> operands;
  for (const Tensor& part : parts) {
    Index across = part.shape();
    if (across.size() == shape.size()) across[axis] = shape[axis];
    if (across != shape) {
      fail(detail::quote(operation), " needs shapes that differ along axis ", axis, " at most, but was given ",
           parts[0].shape(), " and ", part.shape());
    }
    if (part.size() > 0) {
      assemble.pieces.push_back({Index::filled(shape.size(), 0), Index::filled(shape.size(), 1)});
      assemble.pieces.back().starts[axis] = shape[axis];
      operands.push_back(detail::promoted_to(type, part));
    }
    shape[axis] += part.shape()[axis];
    detail::check_tensor_shape(shape);
  }
  return finished(make_tensor(std::move(assemble), shape, type, operands.empty() ? parts : operands));
}

}  // namespace

Tensor broadcast_to(const Tensor& a, const Index& shape) { return detail::spread_over("broadcast_to", a, shape); }

Tensor reshape(const Tensor& a, const Index& shape) {
  Index known = shape;
  std::int64_t* const open = std::ranges::find(known, -1);
  if (open != known.end()) *open = 1;
  detail::check_tensor_shape(known);
  const bool is_ambiguous = open != known.end() && known.product() == 0;
  if (open != known.end() && !is_ambiguous) *open = a.size() / known.product();
  if (is_ambiguous || known.product() != a.size()) {
    fail("'reshape' cannot give the ", a.size(), " elements of the shape ", a.shape(), " the shape ", shape);
  }
  return finished(reshaped_to(a, known));
}

Tensor transpose(const Tensor& a) {
  Index axes = detail::whole_window(a.rank()).axes;
  std::ranges::reverse(axes);
  return transpose(a, axes);
}

Tensor transpose(const Tensor& a, const Index& axes) {
  if (axes.size() != a.rank()) fail("'transpose' needs each of the ", a.rank(), " axes once, but was given ", axes);
  detail::listed_axes("transpose", axes, a.rank());
  detail::graph::Window window = detail::whole_window(a.rank());
  Index shape;
  for (const std::int64_t axis : axes) {
    const int source = detail::axis_number("transpose", axis, a.rank());
    window.axes[source] = shape.size();
    shape.push_back(a.shape()[source]);
  }
  return detail::window_of(a, shape, window);
}

Tensor roll(const Tensor& a, std::int64_t shift) {
  return finished(reshaped_to(rolled_by(reshaped_to(a, {a.size()}), {shift}, {0}), a.shape()));
}

Tensor roll(const Tensor& a, std::int64_t shift, const Axes& axes) {
  return finished(rolled_by(a, Index::filled(axes.list().size(), shift), axes.list()));
}

Tensor roll(const Tensor& a, std::initializer_list<Index::Entry> shifts, const Axes& axes) {
  return finished(rolled_by(a, shifts, axes.list()));
}

Tensor pad(const Tensor& a, const GhostLayers& widths, const Tensor& value) {
  const auto [starts, shape] = padded_place(a, widths);
  if (value.rank() != 0) fail("'pad' fills with one value, but was given a tensor of shape ", value.shape());
  const Tensor filling = detail::spread_over("pad", detail::promoted_to(a.dtype(), value), shape);
  const Index ones = Index::filled(a.rank(), 1);
  detail::graph::Assemble assemble{{{Index::filled(a.rank(), 0), ones}, {starts, ones}}};
  if (a.size() == 0) return finished(filling);
  return finished(make_tensor(std::move(assemble), shape, a.dtype(), {filling, a}));
}

Tensor pad(const Tensor& a, const GhostLayers& widths, PadMode mode) {
  const auto [starts, shape] = padded_place(a, widths);
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] == 0 && shape[axis] > 0)
      fail("'pad' cannot continue axis ", axis, ", which is empty; pad with a value");
  }
  return finished(make_tensor(detail::graph::Extend{starts, mode}, shape, a.dtype(), {a}));
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) fail("'concatenate' needs at least one tensor");
  return side_by_side("concatenate", parts, axis);
}

Tensor stack(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) fail("'stack' needs at least one tensor");
  const Index& common = parts[0].shape();
  const int position = detail::axis_number("stack", axis, common.size() + 1);
  std::vector<std::int64_t> shape(common.begin(), common.end());
  shape.insert(shape.begin() + position, 1);
  detail::graph::Window window = detail::whole_window(common.size());
  for (int later = position; later < common.size(); ++later) ++window.axes[later];
  std::vector<Tensor> layers;
  for (const Tensor& part : parts) {
    if (part.shape() != common)
      fail("'stack' needs tensors of one shape, but was given ", common, " and ", part.shape());
    layers.push_back(detail::window_of(part, shape, window));
  }
  return side_by_side("stack", layers, position);
}

}  // namespace weft
