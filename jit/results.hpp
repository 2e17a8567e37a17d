#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "weft/ir/kernel/kernel_function.hpp"

namespace weft {
namespace detail {
class Binding;
}

/// The reductions of one call.
class Results {
 public:
  /// The value in the symbol's type.
  [[nodiscard]] Scalar scalar(const Symbol& symbol) const;

  /// Throws if T is an integer type that cannot hold the value.
  template <Element T>
  [[nodiscard]] T get(const Symbol& symbol) const {
    return fitted(symbol, dtype_of<T>).template as<T>();
  }

 private:
  friend class detail::Binding;
  [[nodiscard]] Scalar fitted(const Symbol& symbol, DType type) const;

  /// Makes room for the raw results of the function's reductions.
  std::span<Scalar> receive(const KernelFunction& function);

  std::optional<KernelFunction> function_;
  std::array<Scalar, 4> few_{};  // so that the usual call allocates nothing
  std::vector<Scalar> many_;
};

}  // namespace weft
