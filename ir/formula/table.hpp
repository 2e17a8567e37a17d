#pragma once

#include <initializer_list>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "weft/ir/formula/expr.hpp"

namespace weft {

/// A small list of constants that a kernel can index at run time. Like literals, they take the type of their context.
class Table {
 public:
  Table(std::string name, std::vector<Scalar> values);
  Table(std::string name, std::initializer_list<Scalar> values) : Table(std::move(name), std::vector(values)) {}
  template <std::ranges::range Numbers>
    requires Element<std::ranges::range_value_t<Numbers>>
  Table(std::string name, const Numbers& values)
      : Table(std::move(name), std::vector<Scalar>(std::ranges::begin(values), std::ranges::end(values))) {}

  [[nodiscard]] const std::string& name() const { return data_->name; }
  [[nodiscard]] const std::vector<Scalar>& values() const { return data_->values; }

  /// Equal for copies and for nothing else: a key for hash tables.
  [[nodiscard]] const void* identity() const { return data_.get(); }

  Expr operator[](const Expr& index) const;

 private:
  struct Data {
    std::string name;
    std::vector<Scalar> values;
  };
  std::shared_ptr<const Data> data_;
};

}  // namespace weft
