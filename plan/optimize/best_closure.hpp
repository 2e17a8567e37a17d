// The maximum-weight closure of a graph, by Picard's reduction to a minimum cut.
//
//   a: +5, needs c      b: +4, needs c      c: -7      d: +1, needs e      e: -2           gives a, b and c
#pragma once

#include <cstdint>
#include <vector>

namespace weft::detail {

struct ClosureItem {
  std::int64_t weight = 0;
  std::vector<int> needs{};  ///< the items that must be chosen with it
};

/// For each item, whether it is in the choice of the largest weight. Of equal choices this is the smallest.
std::vector<bool> best_closure(const std::vector<ClosureItem>& items);

}  // namespace weft::detail
