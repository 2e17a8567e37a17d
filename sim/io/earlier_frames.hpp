// What becomes of the frames that are in a series when another run begins to write it.
#pragma once

#include "weft/sim/io/frame_list.hpp"

namespace weft::detail {

/// The first save of a run.
struct Newcomer {
  ListedFrame frame;
  bool has_own_time = false;                   ///< the user gave it
  std::optional<std::int64_t> restart_step{};  ///< set if its Simulation goes on from an earlier run
};

/// How many frames stay: those before the newcomer's time. Throws if they cannot be of the run that it continues.
///
///   times 1 2 3 4, and a restart from step 2 saves at 3  ->  1 2
///   times 4 3 2 1, and a restart from step 2 saves at 2  ->  4 3
///   times 1 2 3 4, and a new Simulation saves at 1       ->  none
///   times 1 2 3 4, and a new Simulation saves at 2       ->  refused
std::size_t frames_that_stay(const std::string& path, const std::vector<ListedFrame>& frames, const Newcomer& newcomer,
                             bool is_in_use);

}  // namespace weft::detail
