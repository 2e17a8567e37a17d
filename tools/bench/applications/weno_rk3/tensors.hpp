#pragma once

#include "tools/bench/applications/application.hpp"

namespace weft::bench::applications::weno_rk3 {

/// The step as a compiled function of tensors, which is called in a loop.
Solver<double> array_code(const Problem<double>& problem, const LazyContext& context);

}  // namespace weft::bench::applications::weno_rk3
