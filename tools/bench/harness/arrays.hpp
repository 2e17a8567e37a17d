// Moves data between the rivals' arrays and Weft's own.
#pragma once

#include <weft/weft.hpp>

#include "tools/bench/harness/dense.hpp"

namespace weft::bench {

/// `array` is a Dense, const or not.
View view_of(auto& array) {
  const DenseLayout& layout = array.layout();
  return View(array.data(), layout.shape,
              {.order = Order::Fortran,
               .components = layout.components > 1 ? Index{layout.components} : Index{},
               .ghost = Index(layout.ghost)});
}

template <typename T>
Array to_array(const Dense<T>& array) {
  return Array::copy_of(view_of(array));
}

}  // namespace weft::bench
