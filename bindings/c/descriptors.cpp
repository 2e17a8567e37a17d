#include "weft/bindings/c/descriptors.hpp"

#include <bit>

#include "weft/ir/core/message.hpp"

namespace weft::detail::c_api {
namespace {

void check_elements(const weft_array& array, const Field& field, DType dtype) {
  const std::string name = quote(field.name());
  if (field.kind() == FieldKind::temporary)
    fail("the temporary ", name, " lives only within a step; declare it as a 'field' to give it an array");
  if (array.dtype < WEFT_BOOLEAN || array.dtype > WEFT_F64)
    fail("the array for ", name, " has the 'dtype' ", array.dtype, ", which is none of WEFT_BOOLEAN to WEFT_F64");
  if (array.dtype != dtype_code(dtype)) {
    fail("field ", name, " holds ", dtype, ", but its array holds ", static_cast<DType>(array.dtype - WEFT_BOOLEAN),
         "; convert the array, or change the declaration");
  }
  const Index& components = field.options().components;
  if (array.dimensions != field.rank() + components.size()) {
    fail("field ", name, " needs an array of ", field.rank() + components.size(), " dimensions",
         components.empty() ? "" : concat(", which end in the components ", components), ", but its array has ",
         array.dimensions);
  }
  if (std::bit_cast<std::uintptr_t>(array.data) % size_of(dtype) != 0)
    fail("the array for ", name, " is not aligned to its ", size_of(dtype), "-byte elements; pass a copy");
}

void check_shape(const View& view, const Field& field) {
  const FieldOptions& options = field.options();
  const std::string name = quote(field.name());
  if (view.components() != options.components) {
    fail("field ", name, " has the components ", options.components, ", but the last dimensions of its array are ",
         view.components());
  }
  if (!options.shape.empty() && view.shape() != options.shape) {
    fail("field ", name, " has the shape ", options.shape, ", but its array has ", view.shape(),
         " within ghost layers of ", view.ghost());
  }
  if (!options.origin.empty() && view.origin() != options.origin)
    fail("field ", name, " starts at ", options.origin, ", but the 'origin' of its array is ", view.origin());
}

}  // namespace

std::int32_t dtype_code(DType type) {
  static_assert(static_cast<int>(f64) + WEFT_BOOLEAN == WEFT_F64);
  return static_cast<int>(type) + WEFT_BOOLEAN;
}

View view_from(const weft_array& array, const Field& field, DType dtype, Device device, bool read_only) {
  check_elements(array, field, dtype);
  Index shape;
  Index ghost;
  Index origin;
  ViewOptions options{.device = device};
  for (int dimension = 0; dimension < array.dimensions; ++dimension) {
    options.strides.push_back(array.stride[dimension]);
    if (dimension < field.rank()) {
      shape.push_back(array.shape[dimension]);
      ghost.push_back(array.ghost[dimension]);
      origin.push_back(array.origin[dimension]);
      continue;
    }
    if (array.ghost[dimension] != 0 || array.origin[dimension] != 0) {
      fail("dimension ", dimension, " of the array for ", quote(field.name()),
           " counts components, so its 'ghost' and 'origin' must be 0");
    }
    options.components.push_back(array.shape[dimension]);
  }
  options.ghost = ghost;
  options.origin = origin;
  const View view = [&] {
    try {
      return read_only ? View(static_cast<const void*>(array.data), dtype, shape, options)
                       : View(array.data, dtype, shape, options);
    } catch (const Error& error) {
      fail("the array for ", quote(field.name()), " is refused: ", error.what());
    }
  }();
  check_shape(view, field);
  return view;
}

weft_array descriptor_of(const View& view) {
  const Buffer& buffer = view.buffer();
  const Box interior = buffer.interior();
  weft_array array{.data = buffer.data, .dtype = dtype_code(buffer.dtype), .dimensions = buffer.dimensions()};
  for (int dimension = 0; dimension < array.dimensions; ++dimension) {
    array.shape[dimension] = interior.extent(dimension);
    array.stride[dimension] = buffer.strides[dimension];
    array.ghost[dimension] = buffer.ghost[dimension];
    array.origin[dimension] = interior.lower[dimension];
  }
  return array;
}

}  // namespace weft::detail::c_api
