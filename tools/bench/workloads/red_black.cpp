// A strided update in place: one red-black Gauss-Seidel sweep for Poisson's equation.
#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {

Report red_black(const Settings& settings) {
  const Extents standard{256, 256, 256};
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {1, 1, 1}};
  const Dense<double> source(layout, 1);
  Output<double> solution(layout, [&](Dense<double>& u) { plain::red_black(u, source); });

  Lineup lineup(settings, {.workload = "red-black",
                           .size = layout.shape,
                           .updates = static_cast<double>(layout.cells()),
                           .bytes_per_update = 48});  // each colour moves every cache line of both arrays
  lineup.add_weft([&](CreateKernelConfig config) {
    const Field u("u", 3), rhs("rhs", 3);
    const Symbol colour("colour", i64);
    const Expr neighbours = u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
    config.iteration_slice = {{.start = (coord(1) + coord(2) + colour) % 2, .step = 2}, {}, {}};
    const Kernel relax = compile(create_kernel({u() = (neighbours - rhs()) * (1.0 / 6)}, config));

    const Array source_array = to_array(source);
    const auto bind = [&](int parity) {
      return relax.bind({{u, solution.array()}, {rhs, source_array}, {colour, parity}});
    };
    return solution.weft([red = bind(0), black = bind(1)] {
      red();
      black();
    });
  });
  lineup.add_copy();
  lineup.add(solution.plain());
  return lineup.run(rounding_tolerance<double>);
}

}  // namespace weft::bench::workloads
