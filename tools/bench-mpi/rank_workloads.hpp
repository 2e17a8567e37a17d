#pragma once

#include <functional>
#include <map>
#include <string>
#include <weft/weft.hpp>

#include "tools/bench/harness/settings.hpp"

namespace weft::bench {

struct RankWorkload {
  Program program;
  Index shape;
  int steps = 0;  ///< in a round
  std::function<void(Simulation&)> start;
};

/// By name. Of the settings, they take the size and the steps.
std::map<std::string, RankWorkload (*)(const Settings&)> rank_workloads();

}  // namespace weft::bench
