// A frame of a series: VTK's image format, with the elements appended as raw bytes.
#pragma once

#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/peers/shared_array.hpp"
#include "weft/sim/io/files.hpp"

namespace weft::detail {

/// Throws unless the arrays and the options make a frame of the series at `path`.
void check_frame(const std::string& path, const std::vector<SharedArray>& arrays, const io::FrameOptions& options);

/// All processes call this together, and only the first has a file.
void write_frame(Peers& peers, AtomicFile* file, const std::vector<SharedArray>& arrays,
                 const io::FrameOptions& options);

}  // namespace weft::detail
