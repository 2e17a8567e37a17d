// The cost of a call: a bound heat step on a grid so small that its arithmetic hides nothing.
#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {

Report call(const Settings& settings) {
  constexpr double rate = 0.125;
  const Extents standard{16, 16};
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {1, 1}};
  const Dense<double> input(layout, 1);
  Output<double> output(
      layout, [from = input.origin(), nx = layout.extent(0), ny = layout.extent(1),
               origin = layout.origin()](Dense<double>& to) { plain::heat5(to.data() + origin, from, nx, ny, rate); });

  Lineup lineup(settings, {.workload = "call", .size = layout.shape, .updates = static_cast<double>(layout.cells())});
  lineup.add_weft([&](const CreateKernelConfig& config) {
    const Field u("u", 2), next("next", 2);
    const Symbol alpha("alpha");
    const Kernel step =
        compile(create_kernel({next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u())}, config));
    return output.weft(step.bind({{u, to_array(input)}, {next, output.array()}, {alpha, rate}}));
  });
  lineup.add(output.plain());
  return lineup.run(rounding_tolerance<double>);
}

}  // namespace weft::bench::workloads
