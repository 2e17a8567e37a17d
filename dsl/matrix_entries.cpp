#include "weft/dsl/matrix_entries.hpp"

#include "weft/ir/core/message.hpp"

namespace weft::detail {

std::vector<Access> matrix_entries(const Access& cell, std::int64_t rows, std::int64_t columns) {
  const Field& field = cell.field();
  const Index& components = field.options().components;
  Index open;
  for (auto axis = std::ssize(cell.subscripts()) - field.rank(); axis < components.size(); ++axis) {
    open.push_back(components[static_cast<int>(axis)]);
  }
  const bool is_vector = (rows == 1 || columns == 1) && open == Index{rows * columns};
  if (!is_vector && open != Index{rows, columns}) {
    fail("a matrix of ", rows, " by ", columns, " does not match the components ", open, " of field ",
         quote(field.name()), "; declare it with .components = {", rows, ", ", columns,
         "}, or a vector with one number");
  }
  std::vector<Access> entries;
  entries.reserve(rows * columns);
  for (std::int64_t entry = 0; entry < rows * columns; ++entry) {
    entries.push_back(is_vector ? cell[entry] : cell[entry / columns][entry % columns]);
  }
  return entries;
}

}  // namespace weft::detail
