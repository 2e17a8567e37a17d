// A term for the adjoint of an element, in cells that all add to different elements. So it needs no atomics.
//
//   load                       its adjoint
//   u.at(2 * coord(0) + 1)     in the same cells
//   profile()                  summed over the other axes first
//   u.at(coord(0) / 2)         in the cells of `u`, each of which gathers its two readers
//   a.at(coord(0), k)          in a long loop over k: with k as one more axis
//   u.at(index())              with `add_into`, since only the run can tell which cells meet
#pragma once

#include "weft/dsl/adjoint/adjoints.hpp"

namespace weft::detail::adjoint {

struct Scatter {
  Domain domain;
  Element element;
  Expr term;
  bool is_atomic = false;
};

/// A reduction over the domain's cells, and its result in each of them.
struct CellReduction {
  /// Along the `kept` axes it has a result for each coordinate.
  CellReduction(Adjoints& adjoints, const Domain& cells, Varies kept, Combine how, const Expr& value, DType type);

  [[nodiscard]] Statement statement() const;

  Domain domain;
  Combine combine;
  Expr term;
  std::variant<Symbol, Field> target;
  Expr result;
};

/// The condition under which a loop that the place depends on makes a pass, if its bounds are no numbers.
std::optional<Expr> in_loops_of(const FlatKernel& kernel, int place);

/// `scatter` is in the kernel's own cells. Reductions that must run first are appended.
Scatter without_collisions(const FlatKernel& kernel, int place, Scatter scatter, Adjoints& adjoints,
                           Statements& statements);

}  // namespace weft::detail::adjoint
