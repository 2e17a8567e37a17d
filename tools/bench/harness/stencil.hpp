// Contests for any workload that is one sweep from input arrays into one output array.
#pragma once

#include <string>
#include <vector>

#include "tools/bench/formulas.hpp"
#include "tools/bench/harness/report.hpp"
#include "tools/bench/harness/settings.hpp"
#include "tools/bench/rivals/halide.hpp"

namespace weft::bench {

/// A sweep, as each contender writes it.
template <typename T>
struct Stencil {
  std::string name;
  DenseLayout layout;  ///< of every array, at the standard size
  double bytes_per_cell = 0;
  Formula (*formula)(DType);
  void (*plain)(Dense<T>& output, const std::vector<Dense<T>>& inputs);
  std::vector<halide::Schedule<T>> halide;
};

/// The speed of one sweep.
template <typename T>
Report time_sweep(const Stencil<T>& stencil, const Settings& settings);

/// The time from the formulas to a kernel that is ready to call.
template <typename T>
Report time_compile(const Stencil<T>& stencil, const Settings& settings);

}  // namespace weft::bench
