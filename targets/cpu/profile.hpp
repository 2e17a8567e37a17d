#pragma once

#include <vector>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// The accesses to one component of a field that lie a fixed distance apart, and so walk through memory together.
struct Stream {
  int field = 0;
  std::vector<int> places{};
  Index span{};  ///< for each loop axis, how many layers the places cover
  bool read = false;
};

/// What the CPU's choices need to know of a body, whatever its arguments.
struct Profile {
  std::vector<Stream> streams{};
  std::int64_t accesses = 0;          ///< loads and stores in one cell
  std::int64_t operations = 0;        ///< the rest of one cell's work
  std::int64_t bytes = 0;             ///< that one cell moves through memory, if neighbours come from cache
  int widest_type = 1;                ///< bytes, among the values that come from memory or go there
  Varies loop_bounds = 0;             ///< what the bounds of `reduce` loops vary with
  double longest_loop = 1;            ///< passes, among those with constant bounds
  std::vector<double> shared_work{};  ///< per axis, the part of a cell's work that its neighbour also does
};

Profile profile_of(const Body& body);
std::vector<Stream> streams_of(const Body& body);

}  // namespace weft::detail
