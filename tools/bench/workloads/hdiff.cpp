#include "tools/bench/harness/stencil.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

Stencil<double> hdiff_stencil() {
  return {.name = "hdiff",
          .layout = {.shape = {512, 512, 80}, .ghost = {2, 2, 0}},
          .bytes_per_cell = 24,
          .formula = bench::hdiff,
          .plain = [](auto& output, const auto& inputs) { plain::hdiff(output, inputs[0], inputs[1]); },
          .halide = halide::hdiff()};
}

}  // namespace

Report hdiff(const Settings& settings) { return time_sweep(hdiff_stencil(), settings); }
Report hdiff_compile(const Settings& settings) { return time_compile(hdiff_stencil(), settings); }

}  // namespace weft::bench::workloads
