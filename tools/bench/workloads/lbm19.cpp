#include "tools/bench/harness/steps.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

Stencil<double> lbm19_stencil() {
  return {.name = "lbm19",
          .layout = {.shape = {160, 160, 160}, .ghost = {1, 1, 1}, .components = 19},
          .bytes_per_cell = 304,
          .formula = bench::lbm19,
          .plain = [](auto& output, const auto& inputs) { plain::lattice_boltzmann<19>(output, inputs[0]); },
          .halide = halide::lbm19()};
}

}  // namespace

Report lbm19(const Settings& settings) { return time_sweep(lbm19_stencil(), settings); }

Report lbm19_steps(const Settings& settings) { return time_steps(lbm19_stencil(), {}, settings); }

}  // namespace weft::bench::workloads
