#include "tools/bench-mpi/rank_workloads.hpp"

#include "tools/bench/applications/application.hpp"
#include "tools/bench/programs.hpp"

namespace weft::bench {
namespace {

RankWorkload workload_of(const Formula& formula, std::int64_t side, const Settings& settings) {
  const auto start = [](Simulation& sim) {
    for (const Field& field : sim.fields()) sim.fill(field, 0.05 + 0.005 * Random(3, 1).uniform(), Region::All);
  };
  return {stepping(formula), settings.shape(Extents(3, side)), settings.steps.value_or(program_steps), start};
}

template <typename T>
RankWorkload workload_of(const applications::Application<T>& application) {
  return {application.program, application.shape, application.steps,
          [application](Simulation& sim) { applications::start_on_ranks(application, sim); }};
}

}  // namespace

std::map<std::string, RankWorkload (*)(const Settings&)> rank_workloads() {
  using namespace applications;
  return {
      {"jacobi7", [](const Settings& settings) { return workload_of(jacobi7(), 384, settings); }},
      {"lbm19", [](const Settings& settings) { return workload_of(lbm19(), 160, settings); }},
      {"elastic4", [](const Settings& settings) { return workload_of(elastic::application(4, settings)); }},
      {"elastic8", [](const Settings& settings) { return workload_of(elastic::application(8, settings)); }},
      {"fdtd", [](const Settings& settings) { return workload_of(fdtd::application(settings)); }},
      {"lbm-sphere", [](const Settings& settings) { return workload_of(lbm_sphere::application(settings)); }},
      {"weno-rk3", [](const Settings& settings) { return workload_of(weno_rk3::application(settings)); }},
      {"swe", [](const Settings& settings) { return workload_of(shallow_water::application(settings)); }},
      {"cloverleaf", [](const Settings& settings) { return workload_of(cloverleaf::application(settings)); }},
      {"multigrid", [](const Settings& settings) { return workload_of(multigrid::application(settings)); }},
  };
}

}  // namespace weft::bench
