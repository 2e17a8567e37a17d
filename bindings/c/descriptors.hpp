// Between `weft_array` and View.
#pragma once

#include "weft/ir/formula/field.hpp"
#include "weft/runtime/view.hpp"
#include "weft/weft.h"

namespace weft::detail::c_api {

std::int32_t dtype_code(DType type);

/// Throws unless the array suits the field, which holds `dtype`.
View view_from(const weft_array& array, const Field& field, DType dtype, Device device, bool read_only);

weft_array descriptor_of(const View& view);

}  // namespace weft::detail::c_api
