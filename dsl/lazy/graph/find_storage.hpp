#pragma once

#include <cstdint>
#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"

namespace weft::detail::graph {

enum class Storage : std::uint8_t {
  none,      ///< a view, or a part of the one formula that reads it once
  weighed,   ///< a temporary, which the planner may inline
  required,  ///< it has an array
  symbol,    ///< a reduction to one number
};

/// For each node. It finds where there is a choice, and makes none.
std::vector<Storage> find_storage(const Graph& graph);

/// Whether it gets an array whoever reads it.
bool asks_for_array(const Vertex& node);

/// The stores or reductions of one stage.
inline constexpr std::int64_t most_roots = 32;

/// Compilers take more than linear time, so formulas are cut at about this many operations.
inline constexpr std::size_t largest_formula = 2000;

/// What the node counts towards that.
std::size_t formula_size(const Graph& graph, const Vertex& node);

/// Whether a contraction has too few elements to share out among threads, and enough terms.
bool spreads_its_terms(const Vertex& node);

/// Whether a Bounded node's operand is known before the run, and is checked then.
bool is_checked_ahead(const Graph& graph, int id);

}  // namespace weft::detail::graph
