// The plain solvers on a GPU. Each keeps device copies of its inputs, and is checked against the loop on the host.
#pragma once

#include "tools/bench/harness/output.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::bench::gpu {

/// One thread for each column. The inputs are the lower, main and upper diagonal, and the right-hand side.
Contender plain_tridiagonal(const detail::Gpu& gpu, Output<double>& solution,
                            const std::vector<const Dense<double>*>& inputs);

/// One thread for each cell, three kernels for each iteration, and scalars that stay on the device.
Contender plain_cg(const detail::Gpu& gpu, Output<double>& solution, const Dense<double>& b, int iterations);

}  // namespace weft::bench::gpu
