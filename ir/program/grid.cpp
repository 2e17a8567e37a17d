#include "weft/ir/program/grid.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"

namespace weft {

Grid::Grid(const Index& shape) : whole_{Index::filled(shape.size(), 0), shape}, part_(whole_) {
  const auto is_size = [](std::int64_t size) { return size >= 0 && size <= limits::coordinate; };
  if (shape.size() > limits::axes || !std::ranges::all_of(shape, is_size)) {
    detail::fail("a grid needs at most ", limits::axes, " sizes from 0 to ", limits::coordinate, ", but was given ",
                 shape);
  }
}

Grid::Grid(const Index& shape, detail::Sharing sharing) : Grid(shape) {
  part_ = sharing.decomposition.part(sharing.process);
  sharing_ = std::make_shared<detail::Sharing>(std::move(sharing));
}

}  // namespace weft
