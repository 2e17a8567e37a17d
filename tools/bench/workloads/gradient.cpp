// The gradient of a shot's traces by the medium, as full-waveform inversion takes it, beside the forward run.
#include <cmath>
#include <memory>

#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

class Shot {
 public:
  static constexpr int steps = 1000;
  static constexpr int kept_states = 30;

  Shot(const Index& shape, const SimulationOptions& options)
      : shape_(shape),
        sim_(program(), Grid(shape), options),
        adjoint_(sim_, steps, misfit(),
                 {.fields = {medium_}, .memory_limit = kept_states * 2 * shape.product() * size_of(f32)}) {
    for (const Field& field : {previous_, u_, next_}) sim_.fill(field, 0, Region::Ghosts);
    sim_.fill(medium_, medium);
  }

  void run() {
    start();
    sim_.run(steps);
  }

  Gradients differentiate() {
    start();
    return adjoint_.run();
  }

  /// How far the slope along a change of the medium is from a central difference. Each cell changes uphill, since the
  /// terms of an even change may cancel to less than the difference can tell.
  double relative_error() {
    constexpr double h = 3e-4 * medium;
    const Field slopes("slopes", 3, {.dtype = f32});
    const Array gradient = differentiate().array(medium_);
    Simulation beside({}, sim_.grid(), {.arrays = {{slopes, gradient}, {medium_, sim_.array(medium_)}}});
    double expected = 0;
    for (const double step : {h, -h}) {
      beside.fill(medium_, medium + where(slopes() < 0, -step, step));
      run();
      expected += sim_.sum(misfit()) / (2 * step);
    }
    sim_.fill(medium_, medium);
    return std::abs(beside.sum(abs(slopes())) / expected - 1);
  }

 private:
  static constexpr double medium = 0.1;
  static constexpr int phones = 64;

  [[nodiscard]] Expr misfit() const { return traces_() * traces_(); }

  [[nodiscard]] Program program() const {
    std::vector<Index> line;
    line.reserve(phones);
    for (int k = 0; k < phones; ++k) line.push_back({k % 8 * shape_[0] / 8, k / 8 * shape_[1] / 8, shape_[2] / 4});
    const Expr phase = (time_step() - 60) / 15.0;
    return {{next_() = 2 * u_() - previous_() + medium_() * laplacian(u_(), 3, {.order = 8}),
             point_source(next_(), {{shape_[0] / 2, shape_[1] / 2, shape_[2] / 2}},
                          (1 - 2 * phase * phase) * exp(-phase * phase)),
             receivers(traces_, line, next_()), rotate_buffers({previous_, u_, next_})},
            {.default_dtype = f32, .flush_denormals = true}};
  }

  void start() {
    for (const Field& field : {previous_, u_, next_}) sim_.fill(field, 0);
    sim_.set_step(0);
  }

  Field previous_{"previous", 3}, u_{"u", 3}, next_{"next", 3}, medium_{"medium", 3, {.dtype = f32}};
  Field traces_{"traces", 2, {.shape = {steps, phones}}};
  Index shape_;
  Simulation sim_;
  Adjoint adjoint_;
};

}  // namespace

Report wave25_gradient(const Settings& settings) {
  const Extents shape = settings.shape({256, 256, 256}, 8);
  Lineup lineup(settings, {.workload = "wave25-gradient",
                           .size = shape,
                           .updates = static_cast<double>(Index(shape).product()) * Shot::steps});
  lineup.add_simulation([&](const SimulationOptions& options) -> Contender {
    const auto shot = std::make_shared<Shot>(shape, options);
    return {.run = [shot] { shot->differentiate(); }, .check = [shot] { return shot->relative_error(); }};
  });
  if (lineup.wants("bare")) {
    const auto shot = std::make_shared<Shot>(shape, SimulationOptions{.device = settings.device});
    // It is the run that the gradient is checked against.
    lineup.add(lineup.finished({.name = "bare", .run = [shot] { shot->run(); }, .check = [] { return 0.0; }}));
  }
  Report report = lineup.run(0.005);
  if (const auto share = report.timings.size() > 1 ? report.speedup(report.timings.front(), "bare") : std::nullopt)
    report.figures.push_back({"a gradient takes", 1 / *share, "forward runs"});
  return report;
}

}  // namespace weft::bench::workloads
