// The names that the code in the docs takes for granted. A page where one means something else declares it again.
#pragma once

#include <filesystem>
#include <iostream>
#include <weft/eigen.hpp>
#include <weft/weft.hpp>

namespace docs {

using namespace weft;

extern Field u, v, f, x, y, next, stiffness, force;
extern Symbol alpha, energy, peak, colour, sigma;
extern Array a, b;
extern std::vector<Assignment> assignments;
extern CreateKernelConfig config;
extern Kernel step;
extern Simulation sim;
extern int n, c, steps;
extern double h;

namespace arrays_md {
extern std::vector<double> x;
extern double* pointer;
extern Eigen::MatrixXd matrix;
extern View tensor;
}  // namespace arrays_md

namespace lazy_md {
extern LazyContext context;
extern Tensor values, faces, rhs, water;
struct State {
  Tensor residual;
};
extern State state;
State relax(const State& state, const Tensor& rhs);
Tensor rk4(const Tensor& water, const Tensor& dt);
extern Kernel kernel;
extern Symbol weight;
extern GeneratedProgram program;
}  // namespace lazy_md

namespace offload_md {
extern Program program;
}

namespace programs_md {
extern Program propagate;
extern Eigen::VectorXd right_side;
void save(const Array& array, std::int64_t step);
}  // namespace programs_md

}  // namespace docs
