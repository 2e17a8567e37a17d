#include "tools/bench/harness/steps.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

Stencil<double> jacobi7_stencil() {
  return {.name = "jacobi7",
          .layout = {.shape = {384, 384, 384}, .ghost = {1, 1, 1}},
          .bytes_per_cell = 16,
          .formula = bench::jacobi7,
          .plain = [](auto& output, const auto& inputs) { plain::jacobi7(output, inputs[0]); },
          .halide = halide::jacobi7()};
}

}  // namespace

Report jacobi7(const Settings& settings) { return time_sweep(jacobi7_stencil(), settings); }
Report jacobi7_compile(const Settings& settings) { return time_compile(jacobi7_stencil(), settings); }

Report jacobi7_steps(const Settings& settings) { return time_steps(jacobi7_stencil(), {}, settings); }

Report jacobi7_periodic_steps(const Settings& settings) {
  return time_steps(jacobi7_stencil(), {.extra = Extra::Periodic}, settings);
}

}  // namespace weft::bench::workloads
