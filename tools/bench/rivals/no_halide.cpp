// Stands in for halide.cpp where Halide is not installed.
#include "tools/bench/rivals/halide.hpp"

namespace weft::bench::halide {

std::vector<Schedule<double>> jacobi7() { return {}; }
std::vector<Schedule<float>> wave25() { return {}; }
std::vector<Schedule<double>> lbm19() { return {}; }
std::vector<Schedule<double>> hdiff() { return {}; }

}  // namespace weft::bench::halide
