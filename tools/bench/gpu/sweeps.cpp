// The single sweeps on a GPU. Every contender's result is checked against the plain loop's on the host.
#include "tools/bench/gpu/sweeps.hpp"

#include "tools/bench/gpu/rivals.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/harness/stencil.hpp"
#include "tools/bench/rivals/plain.hpp"

namespace weft::bench::gpu {
namespace {

template <typename T>
Report time_on_gpu(const Stencil<T>& stencil, const std::string& plain_name, const Settings& settings) {
  const detail::Gpu& gpu = detail::Gpu::of(settings.device);
  const DenseLayout layout{settings.shape(stencil.layout.shape), stencil.layout.ghost, stencil.layout.components};
  const Formula formula = stencil.formula(dtype_of<T>);
  std::vector<Dense<T>> inputs;
  std::vector<Argument> arguments;
  for (const Field& field : formula.inputs) {
    inputs.emplace_back(layout, inputs.size() + 1);
    arguments.emplace_back(field, to_array(inputs.back()));
  }
  Output<T> output(layout, [&](Dense<T>& expected) { stencil.plain(expected, inputs); });
  arguments.emplace_back(formula.output, output.array());

  const auto cells = static_cast<double>(layout.cells());
  Lineup lineup(settings, {.workload = stencil.name,
                           .size = layout.shape,
                           .updates = cells,
                           .bytes_per_update = stencil.bytes_per_cell,
                           .goals = stencil.speed_goals});
  lineup.add_weft([&](const CreateKernelConfig& config) {
    return waited_for(
        output.weft(compile(create_kernel(formula.assignments, config)).bind(arguments, {.device = settings.device})),
        gpu);
  });
  if (lineup.wants("copy")) lineup.add(copy(gpu, cells * stencil.bytes_per_cell));
  const PlainKernel<T> kernel(gpu, plain_name, inputs);
  Contender plain = output.rival("plain", "", [&](Dense<T>& array) { kernel.apply_to(array); });
  plain.run = [&] { kernel.enqueue(); };
  lineup.add(waited_for(plain, gpu));
  return lineup.run(stencil.layout.shape, rounding_tolerance<T>);
}

template <typename T>
Report time_jacobi7(const std::string& name, double share_of_copy, const Settings& settings) {
  return time_on_gpu<T>({.name = name,
                         .layout = {.shape = {512, 512, 512}, .ghost = {1, 1, 1}},
                         .bytes_per_cell = 2 * sizeof(T),
                         .formula = bench::jacobi7,
                         .plain = [](auto& output, const auto& inputs) { plain::jacobi7(output, inputs[0]); },
                         .speed_goals = {required(share_of_copy, "copy"), aim(0.95, "copy")}},
                        "jacobi7", settings);
}

}  // namespace

Report jacobi7(const Settings& settings) { return time_jacobi7<double>("jacobi7", 0.85, settings); }
Report jacobi7_f32(const Settings& settings) { return time_jacobi7<float>("jacobi7-f32", 0.82, settings); }

Report wave25(const Settings& settings) {
  return time_on_gpu<float>(
      {.name = "wave25",
       .layout = {.shape = {512, 512, 512}, .ghost = {wave_radius, wave_radius, wave_radius}},
       .bytes_per_cell = 16,
       .formula = bench::wave25,
       .plain = [](auto& output, const auto& inputs) { plain::wave25(output, inputs[0], inputs[1]); },
       .speed_goals = {required(0.72, "copy"), aim(0.9, "copy")}},
      "wave25", settings);
}

Report lbm19(const Settings& settings) {
  return time_on_gpu<float>(
      {.name = "lbm19",
       .layout = {.shape = {256, 256, 256}, .ghost = {1, 1, 1}, .components = 19},
       .bytes_per_cell = 152,
       .formula = bench::lbm19,
       .plain = [](auto& output, const auto& inputs) { plain::lattice_boltzmann<19>(output, inputs[0]); },
       .speed_goals = {required(0.82, "copy"), aim(0.95, "copy")}},
      "lbm19", settings);
}

Report hdiff(const Settings& settings) {
  return time_on_gpu<double>(
      {.name = "hdiff",
       .layout = {.shape = {1024, 1024, 80}, .ghost = {2, 2, 0}},
       .bytes_per_cell = 24,
       .formula = bench::hdiff,
       .plain = [](auto& output, const auto& inputs) { plain::hdiff(output, inputs[0], inputs[1]); },
       .speed_goals = {required(0.85, "copy"), aim(0.95, "copy")}},
      "hdiff", settings);
}

}  // namespace weft::bench::gpu
