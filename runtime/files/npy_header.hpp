#pragma once

#include <iosfwd>
#include <string>

#include "weft/runtime/view.hpp"

namespace weft::detail {

struct NpyHeader {
  DType dtype = f64;
  bool big_endian = false;
  Order order = Order::C;
  Index extents{};
};

/// Leaves the stream at the first element. The Error's message goes after the file's name.
NpyHeader read_npy_header(std::istream& in);

/// The bytes before the elements of a little-endian file in C order.
std::string npy_header_for(DType dtype, const Index& extents);

}  // namespace weft::detail
