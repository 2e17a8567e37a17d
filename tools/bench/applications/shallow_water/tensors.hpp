#pragma once

#include "tools/bench/applications/application.hpp"

namespace weft::bench::applications::shallow_water {

/// The step as a compiled function of tensors, which is called in a loop.
Solver<double> array_code(const Problem<double>& problem, const LazyContext& context);

}  // namespace weft::bench::applications::shallow_water
