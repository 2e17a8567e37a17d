#include "weft/runtime/view.hpp"

#include <cmath>

#include "weft/ir/core/message.hpp"
#include "weft/runtime/memory/layout.hpp"

namespace weft {
namespace {

Index strides_of_view(const Buffer& elements, const ViewOptions& options) {
  const int dimensions = elements.dimensions();
  if (options.strides.empty()) {
    if (!options.order && dimensions > 1) {
      detail::fail("a View with ", dimensions, " axes and component axes needs its 'order' or its 'strides'");
    }
    return detail::dense_strides(elements.box.shape(), options.order.value_or(Order::Fortran));
  }
  if (options.order) detail::fail("a View takes its 'order' or its 'strides', not both");
  if (options.strides.size() != dimensions) {
    detail::fail("a View needs ", dimensions, " 'strides', one for each axis and component axis, but ", options.strides,
                 " came");
  }
  double reach = 0;
  for (int dimension = 0; dimension < dimensions; ++dimension) {
    reach +=
        std::abs(static_cast<double>(options.strides[dimension])) * static_cast<double>(elements.box.extent(dimension));
  }
  if (reach > static_cast<double>(detail::largest_bytes)) {
    detail::fail("a View's 'strides' ", options.strides, " reach further than any memory");
  }
  return options.strides;
}

}  // namespace

View::View(void* data, DType dtype, const Index& shape, const ViewOptions& options)
    : buffer_(detail::describe_elements("a View", dtype, shape, options.components, options.ghost, options.origin)),
      rank_(shape.size()),
      device_(options.device) {
  if (data == nullptr && !buffer_.box.empty())
    detail::fail("a View of shape ", shape, " has a null pointer as its 'data'");
  buffer_.data = data;
  buffer_.strides = strides_of_view(buffer_, options);
}

View::View(const void* data, DType dtype, const Index& shape, const ViewOptions& options)
    : View(const_cast<void*>(data), dtype, shape, options) {
  buffer_.read_only = true;
}

}  // namespace weft
