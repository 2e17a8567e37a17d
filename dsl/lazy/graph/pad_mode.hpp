#pragma once

#include <cstdint>

namespace weft {

/// How `pad` continues 1 2 3 by two elements.
enum class PadMode : std::uint8_t {
  Edge,       ///< 3 3
  Wrap,       ///< 1 2
  Reflect,    ///< 2 1
  Symmetric,  ///< 3 2
};

}  // namespace weft
