#include "tools/bench/harness/stencil.hpp"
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
          .halide = halide::wave25(),
          .speed_goals = {required(1.35, "halide"), aim(0.8, "copy")},
          .compile_goals = {required(4, "halide"), aim(10, "halide")}};
}

}  // namespace

Report wave25(const Settings& settings) { return time_sweep(wave25_stencil(), settings); }
Report wave25_compile(const Settings& settings) { return time_compile(wave25_stencil(), settings); }

}  // namespace weft::bench::workloads
