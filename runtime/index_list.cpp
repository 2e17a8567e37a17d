#include "weft/runtime/index_list.hpp"

#include <cstring>
#include <vector>

#include "weft/ir/core/message.hpp"
#include "weft/ir/core/scalar.hpp"

namespace weft {

Array cells_where(const Array& mask, DType dtype) {
  const int rank = mask.rank();
  if (rank == 0 || !mask.components().empty()) {
    detail::fail("'cells_where' needs a mask with axes and no components, but was given the shape ", mask.shape(),
                 " and the components ", mask.components());
  }
  if (!is_integer(dtype)) detail::fail("'cells_where' lists cells in an integer type, but was given ", dtype);
  const Index shape = mask.shape();
  const Index origin = mask.origin();
  const std::size_t size = size_of(mask.dtype());
  std::vector<std::byte> flags(shape.product() * size);
  mask.copy_to(View(flags.data(), mask.dtype(), shape, {.order = Order::Fortran, .origin = origin}));

  std::vector<std::byte> rows;
  std::int64_t count = 0;
  for (std::size_t cell = 0; cell * size < flags.size(); ++cell) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &flags[cell * size], size);
    if (bits == 0 || Scalar::from_bits(mask.dtype(), bits).as<double>() == 0) continue;
    ++count;
    auto rest = static_cast<std::int64_t>(cell);
    for (int axis = 0; axis < rank; rest /= shape[axis++]) {
      const Scalar coordinate = origin[axis] + rest % shape[axis];
      if (!coordinate.fitted(dtype)) {
        detail::fail("'cells_where' found the coordinate ", coordinate, ", which does not fit ", dtype,
                     "; use a wider type");
      }
      bits = coordinate.bits();
      rows.resize(rows.size() + size_of(dtype));
      std::memcpy(&rows[rows.size() - size_of(dtype)], &bits, size_of(dtype));
    }
  }
  return Array::copy_of(View(rows.data(), dtype, {count}, {.order = Order::C, .components = {rank}}));
}

Array cells_where(const View& mask, DType dtype) { return cells_where(Array::copy_of(mask), dtype); }

}  // namespace weft
