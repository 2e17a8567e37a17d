#include "weft/ir/program/grid.hpp"

#include "weft/ir/core/message.hpp"

namespace weft {

Grid::Grid(const Index& shape) : Grid(shape, {Index::filled(shape.size(), 0), shape}, nullptr) {}

Grid::Grid(const Index& shape, const Box& part, std::shared_ptr<detail::Peers> peers)
    : whole_{Index::filled(shape.size(), 0), shape}, part_(part), peers_(std::move(peers)) {
  const auto is_size = [](std::int64_t size) { return size >= 0 && size <= limits::coordinate; };
  if (shape.size() > limits::axes || !std::ranges::all_of(shape, is_size)) {
    detail::fail("a grid needs at most ", limits::axes, " sizes from 0 to ", limits::coordinate, ", but was given ",
                 shape);
  }
  if (part.rank() != rank() || part.upper.size() != rank() || !whole_.contains(part)) {
    detail::fail("a part of the grid ", whole_, " must lie within it, but is ", part);
  }
}

}  // namespace weft
