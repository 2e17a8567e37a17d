// Follows which ghosts hold what the Program means, so that a run which would read others is refused before it starts.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "weft/plan/ghosts/ghost_map.hpp"

namespace weft::detail {

/// The fixed ghosts that are read under one field's name.
struct WallReads {
  std::set<int> arrays{};         ///< each by the field that it holds when the run starts
  std::map<int, BoxSet> cells{};  ///< by component
  bool in_turn = false;           ///< it goes from one array to another, whose ghosts no call can have set in between
};

/// What some steps will do with the ghosts.
struct GhostForecast {
  GhostState after{};

  /// The worst state in which they meet each call of the user's, by its number.
  std::map<int, GhostState> at_calls{};

  /// The fields whose given ghosts they would read, each with the message that refuses it.
  std::map<int, std::string> given_reads{};

  /// By field, for those that trade arrays.
  std::map<int, WallReads> walls{};

  /// The cells that run-time indices may enter.
  std::map<const IndexWindow*, Box> windows{};

  /// For each stage over a list of the user's that the step leaves alone, by field: the cells from which it would use
  /// ghosts that hold nothing.
  std::map<const KernelTask*, std::map<int, BoxSet>> closed_rows{};
};

class GhostTracker {
 public:
  explicit GhostTracker(const Plan& plan) : plan_(plan) {}

  /// Throws if one of the steps would read stale or undefined ghosts.
  std::shared_ptr<const GhostForecast> forecast(const GhostState& start, std::int64_t steps);

 private:
  struct Known {
    GhostState start;
    std::int64_t steps;
    std::shared_ptr<const GhostForecast> forecast;
  };

  const Plan& plan_;
  std::list<Known> known_;
};

}  // namespace weft::detail
