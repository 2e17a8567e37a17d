#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/jit/results.hpp"
#include "weft/runtime/array.hpp"
#include "weft/runtime/view.hpp"

namespace weft {
namespace detail {
class Binding;
class KernelCache;
}  // namespace detail

/// One argument of a call: `{field, array}`, `{field, view}`, `{field, eigen_object}` or `{symbol, number}`.
struct Argument {
  Argument(const Field& field, const Array& array) : parameter(field), value(array) {}
  Argument(const Field& field, const View& view) : parameter(field), value(view) {}
  template <class Foreign>
    requires(std::is_constructible_v<View, Foreign> && !std::is_convertible_v<Foreign, View> &&
             !std::is_convertible_v<Foreign, Array>)
  Argument(const Field& field, Foreign&& object) : Argument(field, View(std::forward<Foreign>(object))) {}
  Argument(const Symbol& symbol, Scalar number) : parameter(symbol), value(number) {}

  std::variant<Field, Symbol> parameter;
  std::variant<Scalar, Array, View> value;
};

struct CallOptions {
  std::optional<Box> box{};        ///< where to run; a slice is limited to it
  std::optional<void*> stream{};   ///< a hipStream_t or cudaStream_t
  std::optional<Device> device{};  ///< unset: the GPU of the Views, or else the default device, or else number 0
};

/// A kernel with checked arguments. It keeps its Arrays alive; the memory behind Views must outlive it.
class BoundKernel {
 public:
  BoundKernel(const BoundKernel& other);
  BoundKernel(BoundKernel&& other) noexcept;
  BoundKernel& operator=(BoundKernel other) noexcept;
  ~BoundKernel();

  /// Changes a symbol for the calls that follow. If the value is refused, the old one stays.
  void set(const Symbol& symbol, Scalar value);

  Results operator()() const;

 private:
  friend class Kernel;
  explicit BoundKernel(std::unique_ptr<detail::Binding> binding);

  std::unique_ptr<detail::Binding> binding_;
};

/// A compiled kernel. Copies share it, and many threads may call it at once.
class Kernel {
 public:
  explicit Kernel(const KernelFunction& function);

  /// Checks the arguments, then runs. If they are refused, nothing is written. An index from data that is out of range
  /// is an error once the kernel has run: on a GPU, at the next wait.
  Results operator()(const std::vector<Argument>& arguments, const CallOptions& options = {}) const;

  /// Checks the arguments once, for many calls.
  [[nodiscard]] BoundKernel bind(const std::vector<Argument>& arguments, const CallOptions& options = {}) const;

  [[nodiscard]] const KernelFunction& function() const { return function_; }

  /// The code of the usual variant: large arrays with axis 0 fastest.
  [[nodiscard]] std::string code(Code form) const { return executable_->code(form); }

  [[nodiscard]] const Executable& executable() const { return *executable_; }

 private:
  friend class detail::Binding;

  KernelFunction function_;
  std::shared_ptr<const Executable> executable_;
  std::shared_ptr<detail::KernelCache> cache_;
};

/// Loads the function with its jit.
inline Kernel compile(const KernelFunction& function) { return Kernel(function); }

}  // namespace weft
