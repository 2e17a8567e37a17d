#pragma once

#include <string>
#include <vector>

#include "tests/support/kernels.hpp"

namespace weft::test {

/// An eager context that interprets, and a lazy one on the device under test.
std::vector<ArrayContext> table_contexts();

/// The input of that name in numpy_results.txt.
Array numpy_input(const std::string& name);

/// The inputs of record_numpy.py, and comparisons with what it recorded.
struct NumpyTable {
  ArrayContext context;

  Tensor a = input("a"), v = input("v"), f = input("f"), h = input("h"), odd = input("odd");
  Tensor t = input("t"), k = input("k"), c = input("c"), b = input("b"), w = input("w"), m = input("m");
  Tensor big = context.thaw(context.freeze(reshape(context.arange(9000) * 7919 % 1009, {30, 20, 15})));
  Tensor none = context.zeros({0, 4});
  Slice every{};

  [[nodiscard]] Tensor input(const std::string& name) const { return context.thaw(numpy_input(name)); }

  /// Type and shape must agree, and the elements bit for bit or within rounding.
  void equals(const std::string& numpy, const Tensor& tensor) const;
  void nearly(const std::string& numpy, const Tensor& tensor) const;
};

}  // namespace weft::test
