#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <variant>
#include <vector>

#include "weft/ir/core/index.hpp"
#include "weft/ir/core/scalar.hpp"
#include "weft/ir/core/tag.hpp"
#include "weft/ir/kernel/config.hpp"

namespace weft {
namespace detail {
struct TensorNode;
}

class Selection;

/// An immutable array of an ArrayContext, with NumPy's operations. Copies share it. It has no truth value in C++:
/// choose with `where`, or freeze it.
class Tensor {
 public:
  Tensor() : Tensor(0) {}

  /// A number. As in NumPy, it takes the type of the tensors that it meets.
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T value) : Tensor(number(static_cast<std::conditional_t<std::is_floating_point_v<T>, double, T>>(value))) {}

  explicit Tensor(std::shared_ptr<detail::TensorNode> node) : node_(std::move(node)) {}

  // Moving copies, so that a handle is never null. Only a named Tensor can be assigned to: `u[0] = 1` is a slip.
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) & = default;
  ~Tensor() = default;

  [[nodiscard]] const Index& shape() const;
  [[nodiscard]] int rank() const { return shape().size(); }
  [[nodiscard]] std::int64_t size() const { return shape().product(); }
  [[nodiscard]] DType dtype() const;

  /// NumPy's indexing: `u[2]`, `u[Slice{1, -1}]`, `u[{Slice{}, rows}]`, `u[{ellipsis, new_axis}]`.
  [[nodiscard]] Tensor operator[](const Selection& selection) const;

  /// A new tensor, as this one would be after NumPy's `u[selection] = value`. Of indices that recur, the last counts.
  [[nodiscard]] Tensor with(const Selection& selection, const Tensor& value) const;

  /// As after NumPy's `add.at(u, selection, value)`: indices that recur add up, in their order.
  [[nodiscard]] Tensor with_added(const Selection& selection, const Tensor& value) const;

  /// The same value, labelled.
  [[nodiscard]] Tensor tagged(const Tag& tag) const;

  [[nodiscard]] detail::TensorNode& node() const { return *node_; }

 private:
  friend struct detail::TensorNode;
  static Tensor number(Scalar value);

  std::shared_ptr<detail::TensorNode> node_;
};

inline constexpr struct NewAxis {
} new_axis;

/// Stands for all the axes that a selection does not mention.
inline constexpr struct Ellipsis {
} ellipsis;

/// What stands between a tensor's brackets.
class Selection {
 public:
  struct Entry {
    template <std::integral T>
      requires(!std::same_as<T, bool>)
    Entry(T index) : value(Scalar(index)) {}
    Entry(const Slice& slice) : value(slice) {}
    template <std::same_as<Tensor> T>
    Entry(const T& indices) : value(indices) {}
    Entry(NewAxis mark) : value(mark) {}
    Entry(Ellipsis mark) : value(mark) {}

    std::variant<Scalar, Slice, Tensor, NewAxis, Ellipsis> value;
  };

  template <std::convertible_to<Entry> One>
  Selection(const One& entry) : entries_{Entry(entry)} {}
  Selection(std::initializer_list<Entry> entries) : entries_(entries) {}
  template <std::convertible_to<Entry> Each>
  Selection(const std::vector<Each>& entries) : entries_(entries.begin(), entries.end()) {}

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

/// One axis or several: `0`, `-1`, `{0, 2}`. Negative ones count from the last.
class Axes {
 public:
  template <std::integral T>
  Axes(T axis) : list_{axis} {}
  Axes(std::initializer_list<Index::Entry> axes) : list_(axes) {}
  Axes(const Index& axes) : list_(axes) {}

  [[nodiscard]] const Index& list() const { return list_; }

 private:
  Index list_;
};

}  // namespace weft
