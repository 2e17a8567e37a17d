#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "weft/dsl/lazy/contexts/compiled_array_function.hpp"
#include "weft/dsl/lazy/contexts/containers.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"
#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/program/grid.hpp"
#include "weft/runtime/array.hpp"

namespace weft {

struct ContextOptions {
  std::optional<void*> stream{};     ///< a hipStream_t or cudaStream_t, which must outlive the context's tensors
  std::shared_ptr<const Jit> jit{};  ///< unset: the device's own
  Grid grid{};                       ///< from `mpi::distribute`: its ranks share the tensors of about its shape
};

/// Where tensors live, and how they are computed. Copies are the same context. One thread at a time may use it.
///
/// A container is a tuple, pair, std::array, vector, map, optional or plain struct, nested at will. A `Struct<Tensor>`
/// freezes to a `Struct<Array>` and thaws back; any other struct freezes to a tuple.
class ArrayContext {
 public:
  ArrayContext(const ArrayContext&) = default;
  ArrayContext& operator=(const ArrayContext&) = default;
  virtual ~ArrayContext() = default;

  [[nodiscard]] Device device() const;

  /// Copies the interior. Components become the last axes.
  [[nodiscard]] Tensor thaw(const Array& array) const;
  [[nodiscard]] Tensor thaw(const View& view) const;
  template <class Container>
  [[nodiscard]] auto thaw(const Container& arrays) const {
    std::vector<Tensor> tensors;
    for (const Array& array : detail::leaves_of<Array>(arrays)) tensors.push_back(thaw(array));
    return detail::with_leaves<Array>(arrays, tensors);
  }

  /// Evaluates, and returns a copy that is the caller's own. A container's tensors are computed in one Program.
  [[nodiscard]] Array freeze(Tensor tensor) const;
  template <class Container>
    requires(!std::is_convertible_v<Container, Tensor>)
  [[nodiscard]] auto freeze(const Container& tensors) const {
    return detail::with_leaves<Tensor>(tensors, freeze_all(detail::leaves_of<Tensor>(tensors)));
  }

  /// Among ranks, `thaw` and `freeze` take and give all elements on each. These take and give only the rank's own.
  [[nodiscard]] Box part(const Index& shape) const;
  [[nodiscard]] Tensor thaw_part(const Array& part, const Index& shape) const;
  [[nodiscard]] Array freeze_part(const Tensor& tensor) const;

  /// Computes a tensor or a container now, and lets go of the graph behind it.
  template <class Container>
  void evaluate(const Container& tensors) const {
    evaluate_all(detail::leaves_of<Tensor>(tensors));
  }

  /// `function` is pure, and takes and returns tensors and containers. See docs/lazy.md for what it must obey.
  template <class Function>
  [[nodiscard]] CompiledArrayFunction<Function> compile(Function function, CompileOptions options = {}) const {
    return {std::move(function), {state_, std::move(options)}};
  }

  [[nodiscard]] Tensor zeros(const Index& shape, DType dtype = f64) const { return full(shape, 0, dtype); }
  [[nodiscard]] Tensor ones(const Index& shape, DType dtype = f64) const { return full(shape, 1, dtype); }
  [[nodiscard]] Tensor full(const Index& shape, const Tensor& value, std::optional<DType> dtype = {}) const;
  [[nodiscard]] Tensor eye(std::int64_t size, DType dtype = f64) const;

  /// Of i64 if all the arguments are integers, and else of f64.
  [[nodiscard]] Tensor arange(Scalar stop) const { return arange(0, stop); }
  [[nodiscard]] Tensor arange(Scalar start, Scalar stop, Scalar step = 1) const;

  /// Includes both ends.
  [[nodiscard]] Tensor linspace(double first, double last, std::int64_t count) const;

 protected:
  ArrayContext(bool eager, Device device, const ContextOptions& options);

 private:
  /// The view's interior holds the elements of the tensor from `first` on.
  [[nodiscard]] Tensor thaw_from(const View& view, const Index& shape, const Index& first) const;
  [[nodiscard]] std::vector<Array> freeze_all(std::vector<Tensor> tensors) const;
  void evaluate_all(const std::vector<Tensor>& tensors) const;

  std::shared_ptr<detail::ContextState> state_;
};

/// Computes each operation at once, as NumPy does.
class EagerContext final : public ArrayContext {
 public:
  explicit EagerContext(Device device = {}, const ContextOptions& options = {}) : ArrayContext(true, device, options) {}
};

/// Collects operations, and computes them together when a value is asked for.
class LazyContext final : public ArrayContext {
 public:
  explicit LazyContext(Device device = {}, const ContextOptions& options = {}) : ArrayContext(false, device, options) {}
};

}  // namespace weft
