// The .pvd file that lists the frames of a series.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::detail {

/// The members are attributes as the file spells them. ParaView ignores those from `run` on, which older series lack.
struct ListedFrame {
  double time = 0;
  std::string file{};
  std::string run{};
  std::optional<std::int64_t> step{};  ///< unset in a run without a Simulation
  std::string grid{};
  std::string fields{};
};

/// None if there is no such file.
std::vector<ListedFrame> read_frame_list(const std::string& path);

std::string frame_list_text(const std::vector<ListedFrame>& frames);

}  // namespace weft::detail
