// Full-waveform inversion in 2D. Four shots cross a medium with a fast and a slow body, and a ring of receivers records
// them. From a uniform guess, L-BFGS lowers the misfit of the traces, with gradients from the adjoint of the step.
// Lengths are in cells. The picture has the true speed of sound on the left, and the recovered one on the right.
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>
#include <deque>
#include <numbers>
#include <ranges>
#include <valarray>

#include "../checks.hpp"
#include "command_line.hpp"

using namespace weft;
using std::numbers::pi;

namespace {

using Vector = std::valarray<double>;

constexpr double dt = 0.4;
constexpr int shots = 4, phone_count = 32;

/// Limited-memory BFGS: the last few changes of the gradient stand in for the Hessian.
class QuasiNewton {
 public:
  void learn(const Vector& move, const Vector& change) {
    constexpr std::size_t memory = 8;
    if ((move * change).sum() > 0) pairs_.push_back({move, change, (move * change).sum()});
    if (pairs_.size() > memory) pairs_.pop_front();
  }

  [[nodiscard]] Vector next_move(const Vector& gradient) const {
    if (pairs_.empty()) return gradient * (-0.02 / std::abs(gradient).max());
    Vector move = -gradient;
    std::deque<double> weights;
    for (const Pair& pair : std::views::reverse(pairs_)) {
      weights.push_front((pair.move * move).sum() / pair.curvature);
      move -= weights.front() * pair.change;
    }
    move *= pairs_.back().curvature / (pairs_.back().change * pairs_.back().change).sum();
    for (std::size_t k = 0; const Pair& pair : pairs_)
      move += (weights[k++] - (pair.change * move).sum() / pair.curvature) * pair.move;
    return move;
  }

 private:
  struct Pair {
    Vector move, change;
    double curvature;
  };
  std::deque<Pair> pairs_;
};

struct Fit {
  double misfit = 0;
  Vector gradient;
};

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command = read_command_line(argc, argv, {.usual = 64, .least = 64, .most = 512});
  const int n = command.cells, steps = static_cast<int>(1.1 * n / dt);
  const double period = n / 6.0, layer = n / 6.0;
  const auto on_ring = [&](double turns) {
    return std::vector{n * (0.5 + 0.3 * std::cos(2 * pi * turns)), n * (0.5 + 0.3 * std::sin(2 * pi * turns))};
  };

  const Field previous("previous", 2), u("u", 2), next("next", 2), speed("speed", 2), kept("kept", 2);
  const Field traces("traces", 2, {.shape = {steps, phone_count}}),
      observed("observed", 2, {.shape = {steps, phone_count}});
  const Points source("source", 2), phones("phones", 2);
  const Expr phase = pi * (time_step() * dt / period - 1.2);
  const Program step{
      next() = kept() * (2 * u() - kept() * previous() + pow(dt * speed(), 2) * laplacian(u(), 2, {.order = 4})),
      inject(next(), source, (1 - 2 * phase * phase) * exp(-phase * phase)),
      sample(traces, phones, next()),
      rotate_buffers({previous, u, next}),
  };
  Simulation sim(step, Grid({n, n}), {.device = default_device(), .arrays = {{observed, Array({steps, phone_count})}}});
  command.show_plan(sim);
  const auto depth = [&](int axis) { return max(0.0, abs(coord(axis) - (n - 1) / 2.0) / layer - 2); };
  sim.fill(kept, 1 - 4 / period * dt * (pow(depth(0), 2) + pow(depth(1), 2)));
  Positions ring;
  for (int phone = 0; phone < phone_count; ++phone) ring.push_back(on_ring((phone + 0.5) / phone_count));
  sim.set(phones, ring);

  const auto view_of = [&](Vector& values) { return View(&values[0], {n, n}, {.order = Order::Fortran}); };
  const auto start_shot = [&](int shot, Vector& model) {
    for (const Field& field : {previous, u, next}) sim.fill(field, 0, Region::All);
    sim.array(speed).copy_from(view_of(model));
    sim.set(source, {on_ring((shot + 0.25) / shots)});
    sim.set_step(0);
  };

  // The survey.
  const auto body = [&](double x, double y) {
    return exp(-150 * (pow(coord(0) * (1.0 / n) - x, 2) + pow(coord(1) * (1.0 / n) - y, 2)));
  };
  sim.fill(speed, 1 + 0.15 * body(0.4, 0.55) - 0.12 * body(0.6, 0.45));
  Vector truth(n * n);
  sim.array(speed).copy_to(view_of(truth));
  std::vector<Array> records;
  for (int shot = 0; shot < shots; ++shot) {
    start_shot(shot, truth);
    sim.run(steps);
    records.push_back(Array::copy_of(sim.array(traces)));
  }

  // The inversion. Sources and receivers leave their marks in the gradient, so it is tapered towards their ring.
  Vector taper(n * n);
  sim.fill(speed, clamp((0.28 - hypot(coord(0) * (1.0 / n) - 0.5, coord(1) * (1.0 / n) - 0.5)) * 20, 0, 1));
  sim.array(speed).copy_to(view_of(taper));
  Adjoint adjoint(sim, steps, pow(traces() - observed(), 2) / 2, {.fields = {speed}});
  const auto fit_of = [&](const Vector& change) {
    Vector model = 1.0 + taper * change, slopes(n * n);
    Fit fit{0, Vector(n * n)};
    for (int shot = 0; shot < shots; ++shot) {
      start_shot(shot, model);
      sim.array(observed).copy_from(records[shot]);
      const Gradients gradients = adjoint.run();
      gradients.array(speed).copy_to(view_of(slopes));
      fit.misfit += gradients.value();
      fit.gradient += taper * slopes;
    }
    return fit;
  };
  Vector change(n * n);
  Fit fit = fit_of(change);
  const double first_misfit = fit.misfit;
  QuasiNewton newton;
  Vector move = newton.next_move(fit.gradient);
  for (int iteration = 1; iteration <= 40 && fit.misfit > first_misfit / 300; ++iteration) {
    const Fit trial = fit_of(change + move);
    if (trial.misfit < fit.misfit) {
      newton.learn(move, trial.gradient - fit.gradient);
      change += move;
      fit = trial;
      move = newton.next_move(fit.gradient);
    } else {
      move /= 2;
    }
    std::printf("iteration %2d: the misfit is %.2e of the first\n", iteration, fit.misfit / first_misfit);
  }

  const Vector recovered = 1.0 + taper * change;
  const Array picture({2 * n, n});
  {
    const Guard<double> pixels = picture.overwrite<double>();
    for (int cell = 0; cell < n * n; ++cell) {
      pixels(cell % n, cell / n) = truth[cell];
      pixels(n + cell % n, cell / n) = recovered[cell];
    }
  }
  io::save_png("waveform_inversion.png", picture);

  Checks checks;
  checks.below("misfit, as a share of the first", fit.misfit / first_misfit, 0.01);
  checks.below("error of the model, as a share of the first",
               std::sqrt(std::pow(recovered - truth, 2.0).sum() / std::pow(1.0 - truth, 2.0).sum()), 0.5);
  return checks.verdict();
}
