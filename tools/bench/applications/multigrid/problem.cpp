#include "tools/bench/applications/multigrid/problem.hpp"

#include <stdexcept>

namespace weft::bench::applications::multigrid {

Problem<double> make_problem(const Extents& shape, int cycles) {
  if (level_shapes(shape).size() == 1)
    throw std::invalid_argument("expected a multiple of 4, from 8 up, on every axis");
  Problem<double> problem{shape, cycles};
  problem.add_noise("u", 1);
  problem.add_noise("f", 1);
  return problem;
}

}  // namespace weft::bench::applications::multigrid
