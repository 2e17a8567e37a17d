#include "tools/bench/applications/cloverleaf/problem.hpp"

namespace weft::bench::applications::cloverleaf {

Problem<double> make_problem(const Extents& shape, int steps) {
  const auto two_states = [size = cell_size_in(shape)](double inside, double outside) {
    return
        [=](int i, int j, int, int) { return (i + 0.01) * size.dx < 5 && (j + 0.01) * size.dy < 2 ? inside : outside; };
  };
  Problem<double> problem{shape, steps};
  problem.add("density", shape, two_states(1, 0.2));
  problem.add("energy", shape, two_states(2.5, 1));
  problem.add_zeros("velocity", {shape[0] + 1, shape[1] + 1}, 2);
  return problem;
}

}  // namespace weft::bench::applications::cloverleaf
