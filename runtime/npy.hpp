// NumPy's files. Axis 0 is NumPy's axis 0, components are its last axes, and a file holds the interior only.
#pragma once

#include <optional>
#include <string>

#include "weft/runtime/array.hpp"

namespace weft {

struct NpyOptions {
  int component_axes = 0;  ///< how many of the file's last axes are components
  PerAxis ghost{};         ///< layers of zeros to put around the file's cells
  PerAxis origin{};
  Layout layout = Layout::Planar;
  std::optional<DType> dtype{};  ///< to which the elements convert, if they do so without loss; unset: the file's
  std::string name{};            ///< of an array in a .npz archive; empty: its only one
};

/// Reads .npy and .npz, compressed or not, in either order, either byte order and every header version.
Array load_npy(const std::string& path, const NpyOptions& options = {});

/// If saving fails or is killed, a file that was there stays whole.
void save_npy(const std::string& path, const Array& array);
void save_npy(const std::string& path, const View& view);

}  // namespace weft
