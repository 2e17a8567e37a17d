// The adjoint of a stencil is a stencil. Each cell gathers the terms of the cells that have read it:
//
//   next = c * (u(-1) + 3 * u(1))      becomes      t = where(in the box, c * next', 0)
//                                                   u' += t(1) + 3 * t(-1)
//
// The planner inlines the temporary or stores it, as it does the user's.
#pragma once

#include "weft/dsl/adjoint/adjoints.hpp"
#include "weft/dsl/adjoint/cotangents.hpp"

namespace weft::detail::adjoint {

/// The cells of the box have read one component of a field at the offset.
struct StencilTerm {
  Index offset;
  Box box;
  Cotangent cotangent;
};

class Gathers {
 public:
  Gathers(const ForwardRun& run, Adjoints& adjoints) : run_(run), adjoints_(adjoints) {}

  /// A late one runs after the kernel's own adjoints have changed, so it reads nothing but temporaries.
  void add(Variable variable, const std::vector<StencilTerm>& terms, bool is_late);

  /// They run in this order.
  void append_temporaries(Statements& statements);
  void append_sums(bool are_late, Statements& statements);

 private:
  struct Temporary {
    Field field;
    Expr base;
    Box box;
  };

  struct Sum {
    Variable variable;
    Box cells;
    Expr value;
    bool is_late;
  };

  const Field& temporary_for(const StencilTerm& term, int field);

  const ForwardRun& run_;
  Adjoints& adjoints_;
  std::vector<Temporary> temporaries_;
  std::vector<Sum> sums_;
};

/// Whether the cell lies in the box.
Expr is_in(const Box& box);

}  // namespace weft::detail::adjoint
