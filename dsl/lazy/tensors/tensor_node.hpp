// What a Tensor points to, and how operations make new ones.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft::detail {

class ContextState;
class TensorValue;

/// One run of a compiled function's `f` on stand-ins for its arguments.
struct Trace {
  bool running = true;
};

/// A Given has a `value` and a Number a `number`, unless it stands for an argument in a trace. Evaluating a node turns
/// it into a Given, which frees the graph behind it.
struct TensorNode {
  TensorNode(graph::Action what, const Index& extents, DType type);
  TensorNode(const TensorNode&) = delete;
  TensorNode& operator=(const TensorNode&) = delete;
  ~TensorNode();

  template <class T>
  [[nodiscard]] bool is() const {
    return !tag && std::holds_alternative<T>(action);
  }
  [[nodiscard]] bool is_known_number() const { return is<graph::Number>() && !trace; }

  static bool is_last_handle(const Tensor& tensor) { return tensor.node_.use_count() == 1; }

  graph::Action action;
  Index shape;
  DType dtype;
  bool weak = false;         ///< it comes from plain numbers alone, so its type yields to that of others
  bool is_given_up = false;  ///< it stands where the caller has moved a tensor out
  bool compares = false;     ///< it is what a comparison returned
  std::vector<Tensor> operands;
  std::optional<Tag> tag;  ///< if there is one, the node is only its operand under this label
  std::shared_ptr<TensorValue> value;
  Scalar number;
  std::shared_ptr<ContextState> context;  ///< null if it comes from numbers alone
  std::shared_ptr<const Trace> trace;     ///< of the arguments that it depends on
  std::uint64_t age;                      ///< rises from one node to the next
};

/// Checks the shape and the operands' contexts. An empty result is a Given at once.
Tensor make_tensor(graph::Action action, const Index& shape, DType dtype, std::vector<Tensor> operands,
                   bool weak = false);

Tensor number_tensor(Scalar value, bool weak);
Tensor given_tensor(std::shared_ptr<TensorValue> value, std::shared_ptr<ContextState> context);

/// What an operation returns to the user: an eager context computes it now, unless it is only a view.
Tensor finished(const Tensor& result);

/// Throws if the tensor has outlived its trace, or belongs to another context than `context`, which it sets if null.
void check_usable(const TensorNode& node, std::shared_ptr<ContextState>& context);

/// Throws unless a tensor can have this shape.
void check_tensor_shape(const Index& shape);

/// The shape that all the operands broadcast to.
Index broadcast_shape(std::string_view operation, std::span<const Tensor> operands);

/// The axis, counted from the first.
int axis_number(std::string_view operation, std::int64_t axis, int rank);

/// For each of `rank` axes, whether it is listed. None may be listed twice.
std::vector<bool> listed_axes(std::string_view operation, const Axes& axes, int rank);

/// A view. Views of views become one.
Tensor window_of(const Tensor& source, const Index& shape, graph::Window window);
using graph::whole_window;

/// `reshape` and `broadcast_to` for use within other operations.
Tensor reshaped_to(const Tensor& source, const Index& shape);
Tensor spread_over(std::string_view operation, const Tensor& source, const Index& shape);

}  // namespace weft::detail
