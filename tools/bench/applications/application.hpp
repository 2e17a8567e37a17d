// An application is a whole time step, with its boundaries, sources and reductions.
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
  Extents shape;
  int steps = 0;
  Problem<T> (*make_problem)(const Extents& shape, int steps) = nullptr;
  std::vector<std::string> results;  ///< those of the problem's arrays that are checked
  double tolerance = 0;
  Program program;
  /// Sets what the problem's arrays do not: symbols, fixed ghosts and fields of other types.
  std::function<void(Simulation&)> prepare{};
  Stepper (*plain)(Workspace<T>&) = nullptr;
  /// If set, this is Weft's entry, and the Program is a rival.
  Solver<T> (*array_code)(const Problem<T>&, const LazyContext&) = nullptr;
  /// Says what the results amount to.
  std::vector<Figure> (*figures)(const NamedArrays<T>& results) = nullptr;
};

/// As a tensor takes it.
View component_of(auto& array, int component) {
  const DenseLayout& layout = array.layout();
  return View(array.data() + component * layout.stride(3), layout.shape, {.order = Order::Fortran});
}

/// Starts a Simulation whose grid may be distributed. All ranks call this, and only the first makes the problem.
template <typename T>
void start_on_ranks(const Application<T>& application, Simulation& sim);

// Each is in the `program.cpp` of its folder. Of the settings, they take the size, the steps and the device.
namespace elastic {
/// Of order 4 or 8.
Application<float> application(int order, const Settings& settings);
}  // namespace elastic
namespace fdtd {
Application<float> application(const Settings& settings);
}
namespace lbm_sphere {
Application<double> application(const Settings& settings);
}
namespace weno_rk3 {
Application<double> application(const Settings& settings);
}
namespace shallow_water {
Application<double> application(const Settings& settings);
}
namespace cloverleaf {
Application<double> application(const Settings& settings);
}
namespace multigrid {
Application<double> application(const Settings& settings);
}

}  // namespace weft::bench::applications
