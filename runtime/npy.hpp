// NumPy's .npy files. Axis 0 is NumPy's axis 0, components are its last axes, and a file holds the interior only.
#pragma once

#include <string>

#include "weft/runtime/array.hpp"

namespace weft {

struct NpyOptions {
  int component_axes = 0;  ///< how many of the file's last axes are components
  PerAxis ghost{};         ///< layers of zeros to put around the file's cells
  PerAxis origin{};
  Layout layout = Layout::Planar;
};

/// Reads either order, either byte order and every header version.
Array load_npy(const std::string& path, const NpyOptions& options = {});

/// If saving fails or is killed, a file that was there stays whole.
void save_npy(const std::string& path, const Array& array);
void save_npy(const std::string& path, const View& view);

}  // namespace weft
