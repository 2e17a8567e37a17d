// The contest over an application: a whole time step, with its boundaries, sources and reductions.
#pragma once

#include <functional>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "tools/bench/applications/workspace.hpp"
#include "tools/bench/harness/report.hpp"
#include "tools/bench/harness/settings.hpp"

namespace weft::bench::applications {

/// A contender's copy of the problem.
template <typename T>
struct Solver {
  /// Takes that many steps, numbered from 0, from the state as it is.
  std::function<void(int steps)> run;
  std::function<void(const std::string& name, Dense<T>& into)> read;
};

template <typename T>
struct Application {
  std::string name;
  const Problem<T>& problem;
  std::vector<std::string> results;  ///< those of the problem's arrays that are checked
  double tolerance = 0;
  Program program;
  /// Sets what the problem's arrays do not: symbols, fixed ghosts and fields of other types.
  std::function<void(Simulation&)> prepare{};
  Stepper (*plain)(Workspace<T>&) = nullptr;
  /// If set, this is Weft's entry, and the Program is a rival.
  Solver<T> (*array_code)(const Problem<T>&, Device) = nullptr;
  /// Says what the results amount to.
  std::vector<Figure> (*figures)(const NamedArrays<T>& results) = nullptr;
};

/// As a tensor takes it.
View component_of(auto& array, int component) {
  const DenseLayout& layout = array.layout();
  return View(array.data() + component * layout.stride(3), layout.shape, {.order = Order::Fortran});
}

/// Every contender's results are checked against those of the plain loops on the host.
template <typename T>
Report time_application(const Application<T>& application, const Settings& settings);

}  // namespace weft::bench::applications
