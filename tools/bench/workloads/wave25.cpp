#include "tools/bench/harness/steps.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

Stencil<float> wave25_stencil() {
  return {.name = "wave25",
          .layout = {.shape = {384, 384, 384}, .ghost = {wave_radius, wave_radius, wave_radius}},
          .bytes_per_cell = 16,
          .formula = bench::wave25,
          .plain = [](auto& output, const auto& inputs) { plain::wave25(output, inputs[0], inputs[1]); },
          .halide = halide::wave25()};
}

}  // namespace

Report wave25(const Settings& settings) { return time_sweep(wave25_stencil(), settings); }
Report wave25_compile(const Settings& settings) { return time_compile(wave25_stencil(), settings); }

Report wave25_steps(const Settings& settings) {
  return time_steps(wave25_stencil(), {.coefficient_scale = stable_wave_scale}, settings);
}

Report wave25_source_steps(const Settings& settings) {
  return time_steps(wave25_stencil(), {.extra = Extra::Source, .coefficient_scale = stable_wave_scale}, settings);
}

}  // namespace weft::bench::workloads
