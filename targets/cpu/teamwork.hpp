// How many threads run a kernel, and what that asks of its tiles.
#pragma once

#include <optional>

#include "weft/targets/cpu/tiling.hpp"

namespace weft::detail {

/// Work is a rough count of bytes moved plus operations.
struct TeamTask {
  double cells = 0;
  double cell_work = 0;
  double usual_cell_work = 0;  ///< of the Program that the kernel belongs to, if any
  bool keeps_order = false;    ///< its bits depend on how the cells are cut
  bool is_uneven = false;      ///< its rows differ in length
  std::optional<int> wished_threads{};
};

struct Teamwork {
  int threads = 1;
  bool threads_help = false;  ///< whether a thread that has finished its share takes tiles from others
  ThreadShares shares{};
};

Teamwork plan_teamwork(const TeamTask& task, int threads, int cores);

}  // namespace weft::detail
