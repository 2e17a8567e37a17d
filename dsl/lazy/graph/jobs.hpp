// The loops that compute a stored node.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/dsl/lazy/graph/reads.hpp"

namespace weft::detail::graph {

/// What a job evaluates in each cell.
struct Root {
  Read read;
  Index offset{};  ///< from the cell to the element that it is stored in
};

struct Job {
  enum class Kind : std::uint8_t {
    store,
    reduce,  ///< the cells are a Contract's terms, and there is a root for each element of the node
    check,   ///< the root is the operand of a Bounded
  };
  Kind kind = Kind::store;
  int node = 0;
  Box cells{};
  std::vector<Root> roots{};
};

/// Whether a contraction has too few elements to share out among threads, and enough terms.
bool spreads_its_terms(const Vertex& node);

std::vector<Job> storing_jobs(const Graph& graph, int id);
Job checking_job(const Graph& graph, int id);

}  // namespace weft::detail::graph
