// A kernel with fewer kinds of things to differentiate. It gives the same bits.
//
//   a slice that skips cells          a condition on each store
//   the bounds of frames and arrays   numbers
//   a short loop                      written out, so that `u(k)` under `sum_over` is a stencil
#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail::adjoint {

/// It keeps only the nodes of the stores and reductions, and runs in all of the task's box or list.
Body flat_body(const Plan& plan, const KernelTask& task);

/// The cells that a field's array has in any plan.
Box extent_of(const FieldPlan& field);

}  // namespace weft::detail::adjoint
