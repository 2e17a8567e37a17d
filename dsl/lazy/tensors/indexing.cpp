// Tensor::operator[], and what stores into a selection.
#include <algorithm>

#include "weft/dsl/lazy/tensors/elementwise.hpp"
#include "weft/dsl/lazy/tensors/promotion.hpp"
#include "weft/dsl/lazy/tensors/tensor_node.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/formula/expr_node.hpp"

namespace weft {
namespace detail {
namespace {

/// A selection as a view in which the axes that tensors pick from are still whole.
struct Picked {
  Index shape;
  graph::Window window;
  std::vector<Tensor> subscripts;
  Index picked_axes;        ///< of the view, one for each subscript
  int picked_position = 0;  ///< where the subscripts' axes stand in the result

  /// Of the result, if the subscripts have this shape together.
  [[nodiscard]] Index shape_for(const Index& joint) const {
    std::vector<std::int64_t> extents;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (std::ranges::count(picked_axes, axis) == 0) extents.push_back(shape[axis]);
    }
    extents.insert(extents.begin() + picked_position, joint.begin(), joint.end());
    return extents;
  }
};

std::int64_t plain_integer(const Expr& bound) {
  const ExprNode& node = bound.node();
  if (node.op != Op::constant || !is_integer(node.as<Scalar>().dtype())) {
    fail("the bounds of a tensor's 'Slice' must be plain integers; to pick by values, index with a tensor");
  }
  return node.as<Scalar>().fitted(i64).value_or(INT64_MAX).as<std::int64_t>();
}

class SelectionReader {
 public:
  SelectionReader(const Index& shape, const Selection& selection) : shape_(shape), entries_(selection.entries()) {}

  Picked run() {
    const auto ellipses = count_of<Ellipsis>();
    const auto used = std::ssize(entries_) - ellipses - count_of<NewAxis>();
    if (used > shape_.size())
      fail("a tensor of shape ", shape_, " takes at most ", shape_.size(), " indices, but was given ", used);
    if (ellipses > 1) fail("a selection holds at most one 'ellipsis', but this one has ", ellipses);
    unmentioned_ = shape_.size() - static_cast<int>(used);
    for (const Selection::Entry& entry : entries_) {
      std::visit([&](const auto& value) { take(value); }, entry.value);
      ++entry_;
    }
    take(ellipsis);
    // NumPy puts the picked axes first if anything stands between the entries that pick.
    if (!pickers_.empty() && pickers_.back() - pickers_.front() >= std::ssize(pickers_)) result_.picked_position = 0;
    return std::move(result_);
  }

 private:
  template <class T>
  [[nodiscard]] std::ptrdiff_t count_of() const {
    return std::ranges::count_if(entries_,
                                 [](const Selection::Entry& entry) { return std::holds_alternative<T>(entry.value); });
  }

  [[nodiscard]] std::int64_t extent() const { return shape_[result_.window.axes.size()]; }

  [[nodiscard]] graph::Bounded index_bounds() const {
    return {-extent(), extent() - 1, graph::Bounded::Use::subscript};
  }

  void add_source_axis(std::int64_t start, std::int64_t step) {
    result_.window.axes.push_back(step == 0 ? 0 : result_.shape.size());
    result_.window.starts.push_back(start);
    result_.window.steps.push_back(step);
  }

  void add_range(std::int64_t start, std::int64_t step, std::int64_t count) {
    add_source_axis(start, count > 1 ? step : 1);
    result_.shape.push_back(count);
  }

  void note_picker() {
    if (pickers_.empty()) result_.picked_position = result_.shape.size();
    pickers_.push_back(entry_);
  }

  void take(NewAxis /*mark*/) { result_.shape.push_back(1); }

  void take(Ellipsis /*mark*/) {
    for (; unmentioned_ > 0; --unmentioned_) add_range(0, 1, extent());
  }

  void take(Scalar index) {
    graph::check_range(index_bounds(), i64, index, index);
    note_picker();
    const auto at = index.as<std::int64_t>();
    add_source_axis(at < 0 ? at + extent() : at, 0);
  }

  void take(const Slice& slice) {
    if (slice.single) {
      take(Scalar(plain_integer(slice.start.value_or(0))));
      return;
    }
    if (slice.step == 0) fail("the 'step' of a Slice cannot be 0");
    const std::int64_t step = std::clamp(slice.step, -limits::coordinate, limits::coordinate);
    const std::int64_t lowest = step > 0 ? 0 : -1;
    const std::int64_t highest = extent() + lowest;
    const auto bound = [&](const std::optional<Expr>& given, std::int64_t otherwise) {
      if (!given) return otherwise;
      const std::int64_t value = plain_integer(*given);
      return std::clamp(value < 0 ? value + extent() : value, lowest, highest);
    };
    const std::int64_t start = bound(slice.start, step > 0 ? lowest : highest);
    const std::int64_t stop = bound(slice.stop, step > 0 ? highest : lowest);
    const std::int64_t length = std::max<std::int64_t>(step > 0 ? stop - start : start - stop, 0);
    add_range(start, step, (length + std::abs(step) - 1) / std::abs(step));
  }

  void take(const Tensor& indices) {
    if (!is_integer(indices.dtype())) {
      fail("a tensor of indices must hold integers, but this one holds ", indices.dtype(),
           indices.dtype() == boolean ? "; choose by a mask with 'where'" : "; cast it");
    }
    if (extent() == 0 && indices.size() > 0) fail("every index is out of range for an axis of size 0");
    note_picker();
    result_.subscripts.push_back(make_tensor(index_bounds(), indices.shape(), i64, {indices}));
    result_.picked_axes.push_back(result_.shape.size());
    add_range(0, 1, extent());
  }

  const Index& shape_;
  const std::vector<Selection::Entry>& entries_;
  int entry_ = 0;
  int unmentioned_ = 0;
  std::vector<int> pickers_;  // the entries that are integers or tensors
  Picked result_;
};

/// The value with one axis for each of the target's, all running upwards, and where it then lies.
std::pair<Tensor, graph::Piece> as_piece(const Tensor& value, const graph::Window& selected) {
  const int rank = selected.axes.size();
  Index shape = Index::filled(rank, 1);
  graph::Piece piece{selected.starts, Index::filled(rank, 1)};
  const Index zeros = Index::filled(value.rank(), 0);
  graph::Window window{zeros, zeros, zeros};
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t step = selected.steps[axis];
    if (step == 0) continue;
    const auto own = static_cast<int>(selected.axes[axis]);
    shape[axis] = value.shape()[own];
    window.axes[own] = axis;
    window.steps[own] = step > 0 ? 1 : -1;
    window.starts[own] = step > 0 ? 0 : shape[axis] - 1;
    piece.starts[axis] += step * window.starts[own];
    piece.steps[axis] = std::abs(step);
  }
  return {window_of(value, shape, window), piece};
}

/// As NumPy broadcasts what is assigned: it may have more axes, if those are of size 1.
Tensor assigned_value(std::string_view operation, const Tensor& value, DType type, const Index& shape) {
  Tensor source = promoted_to(type, value);
  const Selection first(std::vector{0});
  while (source.rank() > shape.size() && source.shape()[0] == 1) source = source[first];
  return spread_over(operation, source, shape);
}

Tensor scattered_into(const Tensor& target, const Picked& picked, const Tensor& value, bool adds) {
  const std::string_view operation = adds ? "with_added" : "with";
  const Index joint = broadcast_shape(operation, picked.subscripts);
  const Tensor values = assigned_value(operation, value, target.dtype(), picked.shape_for(joint));
  if (values.size() == 0) return target;
  std::vector operands{target, reshaped_to(values, picked.shape_for({joint.product()}))};
  for (const Tensor& subscript : picked.subscripts)
    operands.push_back(reshaped_to(spread_over(operation, subscript, joint), {joint.product()}));
  const graph::Scatter scatter{picked.window, {picked.picked_axes, picked.picked_position}, adds};
  return finished(make_tensor(scatter, target.shape(), target.dtype(), std::move(operands)));
}

}  // namespace
}  // namespace detail

Tensor Tensor::operator[](const Selection& selection) const {
  detail::Picked picked = detail::SelectionReader(shape(), selection).run();
  const Tensor view = detail::window_of(*this, picked.shape, picked.window);
  if (picked.subscripts.empty()) return view;

  const Index extents = picked.shape_for(detail::broadcast_shape("[]", picked.subscripts));
  picked.subscripts.insert(picked.subscripts.begin(), view);
  return detail::finished(detail::make_tensor(detail::graph::Gather{picked.picked_axes, picked.picked_position},
                                              extents, dtype(), std::move(picked.subscripts)));
}

Tensor Tensor::with(const Selection& selection, const Tensor& value) const {
  const detail::Picked picked = detail::SelectionReader(shape(), selection).run();
  if (!picked.subscripts.empty()) return detail::scattered_into(*this, picked, value, false);
  const Tensor source = detail::assigned_value("with", value, dtype(), picked.shape);
  if (source.size() == 0) return *this;
  const auto [part, piece] = detail::as_piece(source, picked.window);
  const detail::graph::Piece whole{Index::filled(rank(), 0), Index::filled(rank(), 1)};
  return detail::finished(
      detail::make_tensor(detail::graph::Assemble{{whole, piece}}, shape(), dtype(), {*this, part}));
}

Tensor Tensor::with_added(const Selection& selection, const Tensor& value) const {
  const detail::Picked picked = detail::SelectionReader(shape(), selection).run();
  if (is_float(value.dtype()) && !is_float(dtype()))
    detail::fail("'with_added' cannot add ", value.dtype(), " to a tensor of ", dtype(), "; cast one of the two");
  if (!picked.subscripts.empty()) return detail::scattered_into(*this, picked, value, true);
  return with(selection, (*this)[selection] + detail::assigned_value("with_added", value, dtype(), picked.shape));
}

}  // namespace weft
