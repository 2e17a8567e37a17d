// Which elements of its operands one element of a node is made of.
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/graph.hpp"
#include "weft/dsl/lazy/graph/subscripts.hpp"

namespace weft::detail::graph {

struct Read {
  int node = 0;
  Site site{};

  auto operator<=>(const Read&) const = default;
};

/// For a Gather, the subscripts come before what they pick from. For an Assemble, the last piece comes first. For a
/// Contract with no loops, the operands of one term follow those of the other.
struct Reads {
  std::vector<Read> operands{};
  std::vector<Site> conditions{};  ///< a piece counts where all of its conditions are 0
  Site loops{};                    ///< of a Contract, the outermost first
};

/// The site of a Contract may go on with a subscript for each index, and then means that one term.
Reads reads_of(const Graph& graph, const Read& read, Subscripts& subscripts);

/// Gives up the cells that keep a rolled, padded or assembled node from being read at plain offsets.
void narrow_to_one_piece(const Graph& graph, const Read& read, Subscripts& subscripts);

/// The element at a position in an order with axis 0 fastest.
Index element_at(const Index& shape, std::int64_t position);

}  // namespace weft::detail::graph
