// Stencils written with slices and compiled by a lazy context, beside their kernels and Programs.
#include "tools/bench/harness/output.hpp"
#include "tools/bench/harness/stencil.hpp"
#include "tools/bench/programs.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/bench/workloads/array_code.hpp"

namespace weft::bench::workloads {
namespace {

/// The interior, moved by -1, 0 or 1.
Slice moved_by(int step) { return {1 + step, step == 1 ? std::nullopt : std::optional<Expr>(step - 1)}; }

/// One way to write a stencil.
struct SliceCode {
  std::string variant;
  Tensor (*step)(const std::vector<Tensor>& inputs);
};

/// Returns the interior alone, which is what the kernel writes.
Tensor jacobi7_by_slices(const std::vector<Tensor>& inputs) {
  const Tensor& u = inputs[0];
  const auto at = [&](int x, int y, int z) { return u[{moved_by(x), moved_by(y), moved_by(z)}]; };
  const Tensor sum = at(0, 0, 0) + at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
  return sum * (1.0 / 7);
}

/// Also copies the outermost cells, so that the result can be the next step's argument.
Tensor jacobi7_with_rims(const std::vector<Tensor>& inputs) {
  return inputs[0].with({moved_by(0), moved_by(0), moved_by(0)}, jacobi7_by_slices(inputs));
}

/// Returns the interior alone.
Tensor hdiff_by_slices(const std::vector<Tensor>& inputs) {
  const Slice inner = moved_by(0), lower{{}, -1}, upper{1};
  const auto at = [&](int x, int y) { return inputs[0][{moved_by(x), moved_by(y)}]; };
  const Tensor in = at(0, 0);
  const Tensor laplacian = 4 * in - (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1));
  const auto flux = [&](const Selection& here, const Selection& next) {
    const Tensor unlimited = laplacian[next] - laplacian[here];
    return where(unlimited * (in[next] - in[here]) > 0, 0, unlimited);
  };
  const Tensor flux_x = flux({lower, inner}, {upper, inner}), flux_y = flux({inner, lower}, {inner, upper});
  const Tensor divergence = flux_x[upper] - flux_x[lower] + flux_y[{Slice{}, upper}] - flux_y[{Slice{}, lower}];
  return in[{inner, inner}] - inputs[1][{Slice{2, -2}, Slice{2, -2}}] * divergence;
}

/// A tensor holds the ghosts too.
View with_ghosts_as_cells(auto& array) {
  return View(array.data(), view_of(array).box().shape(), {.order = Order::Fortran});
}

Report time_slices(const Stencil<double>& stencil, const std::vector<SliceCode>& codes, const Settings& settings) {
  refuse_variants(settings);
  const DenseLayout layout{settings.shape(stencil.layout.shape), stencil.layout.ghost};
  const Formula formula = stencil.formula(f64);
  const LazyContext context(settings.device);
  std::vector<Dense<double>> inputs;
  std::vector<Tensor> tensors;
  std::vector<Argument> arguments;
  for (const Field& field : formula.inputs) {
    inputs.emplace_back(layout, inputs.size() + 1);
    tensors.push_back(context.thaw(with_ghosts_as_cells(inputs.back())));
    arguments.emplace_back(field, to_array(inputs.back()));
  }
  Output<double> output(layout, [&](Dense<double>& expected) { stencil.plain(expected, inputs); });
  arguments.emplace_back(formula.output, output.array());

  Lineup lineup(settings, {.workload = stencil.name,
                           .size = layout.shape,
                           .updates = static_cast<double>(layout.cells()),
                           .bytes_per_update = stencil.bytes_per_cell});
  for (const SliceCode& code : codes) {
    const auto compiled = context.compile(code.step);
    Contender slices = output.rival("weft", code.variant, [&, compiled](Dense<double>& array) {
      const Tensor result = compiled(tensors);
      std::vector<Slice> interior;
      for (int axis = 0; axis < result.rank(); ++axis) {
        const std::int64_t rim = (result.shape()[axis] - layout.shape[axis]) / 2;
        interior.push_back({rim, rim + layout.shape[axis]});
      }
      context.freeze(result[interior]).copy_to(view_of(array));
    });
    slices.run = [&, compiled] { static_cast<void>(compiled(tensors)); };
    lineup.add(finishing_on(settings.device, slices));
  }
  Contender kernel = output.weft(compile(create_kernel(formula.assignments, {.target = settings.device.target()}))
                                     .bind(arguments, {.device = settings.device}));
  kernel.name = "kernel";
  lineup.add(finishing_on(settings.device, kernel));
  return lineup.run(rounding_tolerance<double>);
}

}  // namespace

Report jacobi7_tensors(const Settings& settings) {
  const std::int64_t n = settings.device.is_host() ? 384 : 512;
  return time_slices({.name = "jacobi7-tensors",
                      .layout = {.shape = {n, n, n}, .ghost = {1, 1, 1}},
                      .bytes_per_cell = 16,
                      .formula = bench::jacobi7,
                      .plain = [](auto& output, const auto& inputs) { plain::jacobi7(output, inputs[0]); }},
                     {{"", jacobi7_by_slices}, {"with the rims", jacobi7_with_rims}}, settings);
}

Report jacobi7_tensor_steps(const Settings& settings) {
  refuse_variants(settings);
  const DenseLayout layout{settings.shape(Extents(3, settings.device.is_host() ? 384 : 512)), {1, 1, 1}};
  Output<double> output(layout, [&](Dense<double>& u) {
    Dense<double> next(layout, Output<double>::seed);
    for (int step = 0; step < program_steps; ++step) {
      plain::jacobi7(next, u);
      std::swap(next, u);
    }
  });
  Lineup lineup(settings, {.workload = "jacobi7x32-tensors",
                           .size = layout.shape,
                           .updates = static_cast<double>(layout.cells()) * program_steps,
                           .bytes_per_update = 16});

  const LazyContext context(settings.device);
  const auto loop = context.compile([](const Tensor& u) { return jacobi7_with_rims({u}); }).repeated(program_steps);
  Tensor state;
  Contender tensors = output.rival("weft", "", [&](Dense<double>& u) {
    state = loop(context.thaw(with_ghosts_as_cells(u)));
    context.freeze(state).copy_to(with_ghosts_as_cells(u));
  });
  tensors.run = [&] { state = loop(std::move(state)); };
  lineup.add(lineup.finished(tensors));

  const Formula formula = bench::jacobi7();
  Simulation sim(stepping(formula), Grid(layout.shape), {.device = settings.device});
  Contender program = output.rival("program", "", [&](Dense<double>& u) {
    for (const Field& field : {formula.inputs[0], formula.output}) sim.array(field).copy_from(view_of(u));
    sim.run(program_steps);
    sim.array(formula.inputs[0]).copy_to(view_of(u));
  });
  program.run = [&] { sim.run(program_steps); };
  lineup.add(lineup.finished(program));
  return lineup.run(program_steps * rounding_tolerance<double>);
}

Report hdiff_tensors(const Settings& settings) {
  const std::int64_t n = settings.device.is_host() ? 512 : 1024;
  return time_slices({.name = "hdiff-tensors",
                      .layout = {.shape = {n, n, 80}, .ghost = {2, 2, 0}},
                      .bytes_per_cell = 24,
                      .formula = bench::hdiff,
                      .plain = [](auto& output, const auto& inputs) { plain::hdiff(output, inputs[0], inputs[1]); }},
                     {{"", hdiff_by_slices}}, settings);
}

}  // namespace weft::bench::workloads
