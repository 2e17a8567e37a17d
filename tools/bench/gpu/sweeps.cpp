// The stencils on a GPU, as single sweeps and as steps. Every contender's result is checked against the plain loop's on
// the host.
#include "tools/bench/gpu/sweeps.hpp"

#include "tools/bench/gpu/rivals.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/harness/steps.hpp"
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
  Lineup lineup(
      settings,
      {.workload = stencil.name, .size = layout.shape, .updates = cells, .bytes_per_update = stencil.bytes_per_cell});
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
  return lineup.run(rounding_tolerance<T>);
}

template <typename T>
Stencil<T> jacobi7_on_gpu(const std::string& name) {
  return {.name = name,
          .layout = {.shape = {512, 512, 512}, .ghost = {1, 1, 1}},
          .bytes_per_cell = 2 * sizeof(T),
          .formula = bench::jacobi7,
          .plain = [](auto& output, const auto& inputs) { plain::jacobi7(output, inputs[0]); }};
}

Stencil<double> jacobi7_on_gpu() { return jacobi7_on_gpu<double>("jacobi7"); }

Stencil<float> wave25_on_gpu() {
  return {.name = "wave25",
          .layout = {.shape = {512, 512, 512}, .ghost = {wave_radius, wave_radius, wave_radius}},
          .bytes_per_cell = 16,
          .formula = bench::wave25,
          .plain = [](auto& output, const auto& inputs) { plain::wave25(output, inputs[0], inputs[1]); }};
}

Stencil<float> lbm19_on_gpu() {
  return {.name = "lbm19",
          .layout = {.shape = {256, 256, 256}, .ghost = {1, 1, 1}, .components = 19},
          .bytes_per_cell = 152,
          .formula = bench::lbm19,
          .plain = [](auto& output, const auto& inputs) { plain::lattice_boltzmann<19>(output, inputs[0]); }};
}

/// Copies all 19 components, ghosts included, to an array of another type.
auto converter(DType to_type, DType from_type, Device device) {
  const Field to("to", 3, {.dtype = to_type, .components = {19}});
  const Field from("from", 3, {.dtype = from_type, .components = {19}});
  std::vector<Assignment> copies;
  copies.reserve(19);
  for (int q = 0; q < 19; ++q) copies.push_back(to()[q] = from()[q]);
  const Kernel kernel = compile(create_kernel(copies, {.target = device.target(), .ghost_layers = 0}));
  return [=](const Array& result, const Array& source) { kernel({{to, result}, {from, source}}, {.device = device}); };
}

}  // namespace

Report jacobi7(const Settings& settings) { return time_on_gpu(jacobi7_on_gpu(), "jacobi7", settings); }
Report jacobi7_f32(const Settings& settings) {
  return time_on_gpu(jacobi7_on_gpu<float>("jacobi7-f32"), "jacobi7", settings);
}
Report wave25(const Settings& settings) { return time_on_gpu(wave25_on_gpu(), "wave25", settings); }
Report lbm19(const Settings& settings) { return time_on_gpu(lbm19_on_gpu(), "lbm19", settings); }

Report jacobi7_steps(const Settings& settings) { return time_steps(jacobi7_on_gpu(), {}, settings); }

Report jacobi7_periodic_steps(const Settings& settings) {
  return time_steps(jacobi7_on_gpu(), {.extra = Extra::Periodic}, settings);
}

Report lbm19_f16(const Settings& settings) {
  const detail::Gpu& gpu = detail::Gpu::of(settings.device);
  const Extents standard{256, 256, 256};
  const DenseLayout layout{settings.shape(standard), {1, 1, 1}, 19};
  const ArrayOptions halves{.dtype = f16, .components = {19}, .ghost = 1};
  const Array from(layout.shape, halves), to(layout.shape, halves);
  const auto narrow = converter(f16, f32, settings.device), widen = converter(f32, f16, settings.device);

  // The plain loop starts from the same rounded values, so only the stores' rounding differs.
  Dense<float> input(layout, 1);
  const Array wide = to_array(input);
  narrow(from, wide);
  widen(wide, from);
  wide.copy_to(view_of(input));
  Output<float> output(layout, [&](Dense<float>& expected) { plain::lattice_boltzmann<19>(expected, input); });

  constexpr double bytes_per_cell = 76;
  const auto cells = static_cast<double>(layout.cells());
  Lineup lineup(settings,
                {.workload = "lbm19-f16", .size = layout.shape, .updates = cells, .bytes_per_update = bytes_per_cell});
  lineup.add_weft([&](const CreateKernelConfig& config) {
    const Formula formula = bench::lbm19(f16);
    const BoundKernel step = compile(create_kernel(formula.assignments, config))
                                 .bind({{formula.inputs[0], from}, {formula.output, to}}, {.device = settings.device});
    Contender weft = output.weft([&, step] {
      narrow(to, output.array());
      step();
      widen(output.array(), to);
    });
    weft.run = step;
    return waited_for(weft, gpu);
  });
  if (lineup.wants("copy")) lineup.add(copy(gpu, cells * bytes_per_cell));
  return lineup.run(0x1p-10);
}

Report wave25_steps(const Settings& settings) {
  return time_steps(wave25_on_gpu(), {.coefficient_scale = stable_wave_scale}, settings);
}

Report wave25_source_steps(const Settings& settings) {
  return time_steps(wave25_on_gpu(), {.extra = Extra::Source, .coefficient_scale = stable_wave_scale}, settings);
}

Report lbm19_steps(const Settings& settings) { return time_steps(lbm19_on_gpu(), {}, settings); }

Report hdiff(const Settings& settings) {
  return time_on_gpu<double>(
      {.name = "hdiff",
       .layout = {.shape = {1024, 1024, 80}, .ghost = {2, 2, 0}},
       .bytes_per_cell = 24,
       .formula = bench::hdiff,
       .plain = [](auto& output, const auto& inputs) { plain::hdiff(output, inputs[0], inputs[1]); }},
      "hdiff", settings);
}

}  // namespace weft::bench::gpu
