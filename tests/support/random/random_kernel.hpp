// A random kernel that Weft must accept, with arguments that its call must accept.
#pragma once

#include <iosfwd>
#include <optional>
#include <utility>
#include <vector>

#include "tests/support/guarded_array.hpp"
#include "tests/support/random/choices.hpp"

namespace weft::test {

struct RandomOperand {
  Field field;
  Index shape;
  Placement placement;
  std::vector<Scalar> values{};  ///< repeated over the elements, with dimension 0 fastest
  bool approximate = false;      ///< it receives a math function, whose last bits may differ
};

/// Not every operand and symbol need be a parameter of the kernel.
struct RandomKernel {
  std::vector<Assignment> assignments{};
  CreateKernelConfig config{};
  std::vector<RandomOperand> operands{};
  std::vector<std::pair<Symbol, Scalar>> symbols{};
  std::vector<Symbol> reductions{};  ///< their results do not depend on the order of the cells
  std::optional<Box> box{};
};

/// Its config has a target and no tuning.
RandomKernel random_kernel(Chooser choose, Target target);

/// Sets some of the optimizer's options for the kernel's target.
void tune_randomly(Chooser choose, RandomKernel& kernel);

/// Prints what the kernel's own printer does not: the options and the arguments.
std::ostream& operator<<(std::ostream& out, const RandomKernel& kernel);

}  // namespace weft::test
