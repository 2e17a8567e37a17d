// Sweeps: a Thomas solve along z in every column.
#include <memory>

#include "tools/bench/gpu/solvers.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/programs.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {

Report tridiagonal(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  const Extents standard = on_cpu ? Extents{512, 512, 80} : Extents{1024, 1024, 80};
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {0, 0, 0}};
  const Dense<double> lower(layout, 1), upper(layout, 2), right(layout, 3);
  Dense<double> diagonal(layout, 4);
  for (std::int64_t i = 0; i < layout.elements(); ++i) diagonal.data()[i] += 3;
  Output<double> solution(layout, [&](Dense<double>& x) { plain::tridiagonal(x, lower, diagonal, upper, right); });

  Lineup lineup(settings, {.workload = "tridiagonal",
                           .size = layout.shape,
                           .updates = static_cast<double>(layout.cells()),
                           .bytes_per_update = 40});
  const Tridiagonal system;
  const std::vector<std::pair<Field, Array>> arrays{{system.lower, to_array(lower)},
                                                    {system.diagonal, to_array(diagonal)},
                                                    {system.upper, to_array(upper)},
                                                    {system.right, to_array(right)},
                                                    {system.x, solution.array()}};
  lineup.add_simulation([&](SimulationOptions options) {
    options.arrays = arrays;
    return solution.weft(
        [sim = std::make_shared<Simulation>(system.program(), Grid(layout.shape), options)] { sim->run(); });
  });
  lineup.add_copy();
  lineup.add(
      on_cpu ? solution.plain()
             : gpu::plain_tridiagonal(detail::Gpu::of(settings.device), solution, {&lower, &diagonal, &upper, &right}));
  return lineup.run(rounding_tolerance<double>);
}

}  // namespace weft::bench::workloads
