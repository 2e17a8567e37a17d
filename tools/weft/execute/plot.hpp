#pragma once

#include <string>
#include <vector>

#include "weft/ir/core/buffer.hpp"

namespace weft::tool {

/// `f[:, :, 8, 0]`: a field's name, and a box of it that runs along at most two dimensions.
struct PlotRequest {
  explicit PlotRequest(const std::string& text);

  /// By default the first two axes, the middle of the others, and component 0.
  [[nodiscard]] Box slice_of(const Box& elements, int rank) const;

  /// Those that have a `:`, or by default the first two.
  [[nodiscard]] std::vector<int> free_dimensions() const;

  std::string name;
  std::string subscripts;
};

/// A colour map on a terminal, and otherwise shades of ASCII. The first dimension runs to the right, the second up.
std::string plot(const std::string& name, const Buffer& buffer, const Box& slice);

}  // namespace weft::tool
