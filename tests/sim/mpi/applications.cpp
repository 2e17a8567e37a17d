// The whole time steps of weft-bench, on 1, 2, 3, 4 and 8 ranks.
#include <cstring>

#include "tests/sim/mpi/ranks.hpp"
#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/shallow_water/tensors.hpp"

namespace weft::test {
namespace {

namespace apps = bench::applications;

template <typename T>
void check_application(const apps::Application<T>& application) {
  const auto run = [&](Simulation& sim) {
    apps::start_on_ranks(application, sim);
    sim.run(application.steps);
  };
  check_on_ranks({application.program, application.shape, run, {.jit = interpreter_jit()}}, groups());
}

bench::Settings sized(const bench::Extents& shape, int steps = 2) { return {.size = shape, .steps = steps}; }

}  // namespace

BOOST_AUTO_TEST_SUITE(applications)

BOOST_AUTO_TEST_CASE(elastic4) { check_application(apps::elastic::application(4, sized({9, 8, 11}))); }
BOOST_AUTO_TEST_CASE(elastic8) { check_application(apps::elastic::application(8, sized({9, 8, 11}))); }
BOOST_AUTO_TEST_CASE(fdtd) { check_application(apps::fdtd::application(sized({9, 8, 11}))); }
BOOST_AUTO_TEST_CASE(lbm_sphere) { check_application(apps::lbm_sphere::application(sized({11, 8, 9}))); }
BOOST_AUTO_TEST_CASE(weno_rk3) { check_application(apps::weno_rk3::application(sized({4, 5, 7}, 1))); }
BOOST_AUTO_TEST_CASE(shallow_water) { check_application(apps::shallow_water::application(sized({13, 11}))); }
BOOST_AUTO_TEST_CASE(cloverleaf) { check_application(apps::cloverleaf::application(sized({13, 17}))); }
BOOST_AUTO_TEST_CASE(multigrid) { check_application(apps::multigrid::application(sized({8, 8, 16}))); }

BOOST_AUTO_TEST_CASE(shallow_water_as_array_code) {
  const apps::Application<double> application = apps::shallow_water::application(sized({13, 11}));
  const apps::Problem<double> problem = application.make_problem(application.shape, application.steps);
  const auto water_in = [&](const ContextOptions& options) {
    const apps::Solver<double> solver = apps::shallow_water::array_code(problem, LazyContext({}, options));
    solver.run(problem.steps);
    bench::Dense<double> water(problem.arrays.at("water").layout(), 0);
    solver.read("water", water);
    return water;
  };
  const bench::Dense<double> alone = water_in({.jit = interpreter_jit()});
  for (MPI_Comm group : groups()) {
    const bench::Dense<double> shared =
        water_in({.jit = interpreter_jit(), .grid = mpi::distribute(Grid(problem.shape), group)});
    BOOST_TEST(std::memcmp(shared.data(), alone.data(), alone.layout().elements() * sizeof(double)) == 0);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace weft::test
