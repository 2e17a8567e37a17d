#pragma once

#include <memory>
#include <optional>
#include <string>

#include "weft/ir/formula/expr.hpp"

namespace weft {

/// A named scalar: a parameter of a kernel, the result of a reduction, a `let` value or a bound index.
/// Copies are the same symbol. `==` builds a formula, so compare symbols with `same_as`.
class Symbol {
 public:
  /// Without a type, the symbol takes the kernel's `default_dtype`.
  explicit Symbol(std::string name, std::optional<DType> dtype = std::nullopt);

  Symbol(const Symbol&) = default;
  Symbol& operator=(const Symbol&) & = default;
  ~Symbol() = default;

  [[nodiscard]] const std::string& name() const { return data_->name; }
  [[nodiscard]] std::optional<DType> dtype() const { return data_->dtype; }
  [[nodiscard]] bool same_as(const Symbol& other) const { return data_ == other.data_; }

  /// Equal for copies and for nothing else: a key for hash tables.
  [[nodiscard]] const void* identity() const { return data_.get(); }

  operator Expr() const;

 private:
  struct Data {
    std::string name;
    std::optional<DType> dtype;
  };
  std::shared_ptr<const Data> data_;
};

}  // namespace weft
