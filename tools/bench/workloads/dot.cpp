// A reduction: the dot product of two long vectors.
#include <cmath>

#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {

Report dot(const Settings& settings) {
  constexpr double tolerance = 1e-11;  // the order of a long sum matters more than that of a stencil
  const Extents standard{std::int64_t{1} << 26};
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {0}};
  const Dense<double> x(layout, 1), y(layout, 2);
  const double expected = plain::dot(x, y);
  const auto summing = [expected](const std::function<double()>& sum) -> Contender {
    return {.name = "plain", .run = sum, .check = [=] { return std::abs(sum() / expected - 1); }};
  };

  Lineup lineup(settings, {.workload = "dot",
                           .size = layout.shape,
                           .updates = static_cast<double>(layout.cells()),
                           .bytes_per_update = 16});
  lineup.add_weft([&](const CreateKernelConfig& config) {
    const Field a("a", 1), b("b", 1);
    const Symbol total("total");
    const BoundKernel kernel =
        compile(create_kernel({set_sum(total, a() * b())}, config)).bind({{a, to_array(x)}, {b, to_array(y)}});
    return summing([=] { return kernel().get<double>(total); });
  });
  lineup.add_copy();
  lineup.add(summing([&] { return plain::dot(x, y); }));
  return lineup.run(tolerance);
}

}  // namespace weft::bench::workloads
