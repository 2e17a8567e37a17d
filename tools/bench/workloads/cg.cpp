// Reductions and scalars between sweeps: conjugate gradients.
#include <algorithm>
#include <memory>

#include "tools/bench/gpu/solvers.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/programs.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {

Report cg(const Settings& settings) {
  constexpr double tolerance = 1e-9;  // each iteration depends on the order of two long sums
  const bool on_cpu = settings.device.is_host();
  const Extents standard(3, on_cpu ? 256 : 512);
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {1, 1, 1}};
  const Dense<double> b(layout, 1);
  Dense<double> r(layout, 2), p(layout, 3), q(layout, 4);
  std::fill_n(p.data(), layout.elements(), 0.0);
  Output<double> solution(layout, [&](Dense<double>& x) { plain::cg(x, b, r, p, q, cg_iterations); });

  Lineup lineup(
      settings,
      {.workload = "cg", .size = layout.shape, .updates = static_cast<double>(layout.cells()) * cg_iterations});
  lineup.add_simulation([&](SimulationOptions options) {
    const ConjugateGradients solver;
    options.arrays = {{solver.x, solution.array()}, {solver.b, to_array(b)}};
    const auto sim = std::make_shared<Simulation>(solver.program(), Grid(layout.shape), options);
    sim->fill(solver.p, 0, Region::Ghosts);
    return solution.weft([sim] { sim->run(); });
  });
  lineup.add(on_cpu ? solution.plain() : gpu::plain_cg(detail::Gpu::of(settings.device), solution, b, cg_iterations));
  return lineup.run(tolerance);
}

}  // namespace weft::bench::workloads
