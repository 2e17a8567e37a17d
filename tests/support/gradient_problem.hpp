// A run and an objective, with starting values that can be moved along a fixed direction.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/random/random_program.hpp"
#include "weft/weft.hpp"

namespace weft::test {

struct GradientProblem {
  std::string name;
  Program program;
  Grid grid;
  Expr objective;
  GradientOptions by;
  std::int64_t steps = 3;
  std::function<void(Simulation&)> finish_start{};
  std::vector<std::pair<Field, Array>> lists{};
  bool rounds_by_order = false;  ///< it has a float product, or indices from data

  [[nodiscard]] Simulation simulate(SimulationOptions options) const;

  /// Gives all fields and symbols of floats values from 0.25 to 0.75, and moves those of `by` that far.
  void start(Simulation& sim, double distance = 0) const;

  /// The objective after a run from there.
  double value_at(Simulation& sim, double distance) const;

  Gradients gradients(Simulation& sim) const;

  /// The derivative along the direction.
  double slope(Simulation& sim, const Gradients& gradients) const;

  /// The first difference, in the cells that `actual` has.
  [[nodiscard]] std::string first_difference(const Gradients& actual, const Gradients& expected) const;
};

/// One or more for each kind of statement and access.
std::vector<GradientProblem> gradient_problems();

/// The objective is linear in the last state. The gradient is by the fields that change, or else by `everything`.
GradientProblem random_gradient_problem(const RandomProgram& random, bool everything);

}  // namespace weft::test
