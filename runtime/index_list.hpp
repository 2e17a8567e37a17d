#pragma once

#include "weft/runtime/array.hpp"

namespace weft {

/// The argument for a `Field::index_list`: the coordinates of the interior cells where the mask is not zero, with
/// axis 0 fastest. The mask may have any type, and no components.
Array cells_where(const Array& mask, DType dtype = i64);
Array cells_where(const View& mask, DType dtype = i64);

}  // namespace weft
