// The .pvd file that lists the frames of a series.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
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
  std::string timeline{};  ///< the Simulation's, which changes whenever its step is set

  bool operator==(const ListedFrame&) const = default;
};

/// None if there is no such file.
std::vector<ListedFrame> read_frame_list(const std::string& path);

/// The files that the other `.pvd` files in the folder of this one list, whoever wrote those.
std::set<std::string> files_of_other_series(const std::filesystem::path& place);

std::string frame_list_text(const std::vector<ListedFrame>& frames);

}  // namespace weft::detail
