// The workloads in Halide, each with a few hand schedules. In a build without Halide the lists are empty.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tools/bench/harness/dense.hpp"

namespace weft::bench::halide {

template <typename T>
struct Schedule {
  /// The inputs come in the order of the plain loop's parameters.
  using Kernel = std::function<void(Dense<T>& output, const std::vector<Dense<T>>& inputs)>;

  std::string name;
  /// Goes from the formulas to machine code, afresh each time.
  std::function<Kernel()> compile;
};

// The first schedule of each list is the simplest: vectors along x and threads along z.
std::vector<Schedule<double>> jacobi7();
std::vector<Schedule<float>> wave25();
std::vector<Schedule<double>> lbm19();
std::vector<Schedule<double>> hdiff();

}  // namespace weft::bench::halide
