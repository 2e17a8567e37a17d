#pragma once

#include "weft/runtime/peers/shared_array.hpp"
#include "weft/sim/io/files.hpp"

namespace weft::detail {

void save_picture(Peers& peers, const std::string& path, const SharedArray& array, const io::PictureOptions& options);

}  // namespace weft::detail
