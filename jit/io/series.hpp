#pragma once

#include "weft/jit/io/files.hpp"
#include "weft/runtime/peers/shared_array.hpp"

namespace weft::detail {

/// Writes the arrays as a `.vti` file, and lists it in the `.pvd` file at `path`.
void append_frame(Peers& peers, const std::string& path, const std::vector<SharedArray>& arrays,
                  const io::FrameOptions& options);

}  // namespace weft::detail
