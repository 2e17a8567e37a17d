// The lid-driven cavity at Re = 100, by the lattice Boltzmann method (D2Q9, one relaxation time, half-way bounce-back).
// The steady flow is compared with the table of Ghia, Ghia and Shin in cavity_re100.csv.
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "../checks.hpp"
#include "command_line.hpp"

using namespace weft;

namespace {

constexpr double reynolds = 100;
constexpr double lid_speed = 0.1;  // in cells per step, well below the speed of sound

struct Direction {
  std::array<int, 2> step;
  double weight;
};

// Directions q and 8 - q are opposite.
constexpr std::array<Direction, 9> directions{{{{-1, -1}, 1. / 36},
                                               {{0, -1}, 1. / 9},
                                               {{1, -1}, 1. / 36},
                                               {{-1, 0}, 1. / 9},
                                               {{0, 0}, 4. / 9},
                                               {{1, 0}, 1. / 9},
                                               {{-1, 1}, 1. / 36},
                                               {{0, 1}, 1. / 9},
                                               {{1, 1}, 1. / 36}}};

// Population q of the neighbour that sends it to this cell.
Access arriving(const Field& f, int q) { return f(-directions[q].step[0], -directions[q].step[1])[q]; }

struct Moments {
  Expr density, ux, uy;
};

// Ordinary C++ loops build the formulas. They run once, and leave no trace in the machine code.
Moments moments_of(const auto& population) {
  Expr density = 0, momentum_x = 0, momentum_y = 0;
  for (int q = 0; q < 9; ++q) {
    density = density + population(q);
    if (directions[q].step[0] != 0) momentum_x = momentum_x + directions[q].step[0] * population(q);
    if (directions[q].step[1] != 0) momentum_y = momentum_y + directions[q].step[1] * population(q);
  }
  return {density, momentum_x / density, momentum_y / density};
}

Statement stream_and_collide(const Field& f, const Field& next, double relaxation_rate) {
  const auto [density, ux, uy] = moments_of([&](int q) { return arriving(f, q); });
  std::vector<Assignment> stores;
  for (int q = 0; q < 9; ++q) {
    const auto [step, weight] = directions[q];
    const Expr along = 3 * (step[0] * ux + step[1] * uy);
    const Expr equilibrium = weight * density * (1 - 1.5 * (ux * ux + uy * uy) + along + along * along / 2);
    stores.push_back(next()[q] = arriving(f, q) + relaxation_rate * (equilibrium - arriving(f, q)));
  }
  return stage(stores, {.name = "stream and collide"});
}

// In the cells along a wall, what leaves for the wall is put into the ghost from which it will come back.
Statement bounce_back(const Field& f, int axis, Side side, double wall_speed = 0) {
  std::vector<Assignment> stores;
  for (int q = 0; q < 9; ++q) {
    const auto [step, weight] = directions[q];
    if (step[axis] != (side == Side::Lower ? 1 : -1)) continue;
    stores.push_back(arriving(f, q) = f()[8 - q] + 6 * weight * step[0] * wall_speed);
  }
  std::vector<Slice> layer(2);
  layer[axis] = Slice::at(side == Side::Lower ? 0 : -1);
  return stage(stores, {.name = "bounce back", .iteration_slice = layer});
}

struct Sample {
  double y, u;
};

std::vector<Sample> read_table(const char* path) {
  std::vector<Sample> table;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Sample sample{};
    if (std::sscanf(line.c_str(), "%lf,%lf", &sample.y, &sample.u) == 2) table.push_back(sample);
  }
  return table;
}

// Cell j has its centre at y = (j + 1/2) / n. The line is extrapolated over the half cells at the walls.
double on_centre_line(const Array& velocity, int n, double y) {
  const auto v = velocity.read<double>();
  const auto u = [&](int j) { return (v((n - 1) / 2, j, 0) + v(n / 2, j, 0)) / 2; };
  const int j = std::clamp(static_cast<int>(y * n - 0.5), 0, n - 2);
  return std::lerp(u(j), u(j + 1), y * n - 0.5 - j);
}

}  // namespace

int main(int argc, char** argv) {
  const CommandLine command = read_command_line(argc, argv, {.usual = 96, .least = 64, .most = 512});
  const int n = command.cells;
  const double viscosity = lid_speed * n / reynolds;

  const Field f("f", 2, {.components = {9}}), next("next", 2, {.components = {9}});
  const Program step{
      bounce_back(f, 0, Side::Lower),
      bounce_back(f, 0, Side::Upper),
      bounce_back(f, 1, Side::Lower),
      bounce_back(f, 1, Side::Upper, lid_speed),
      stream_and_collide(f, next, 1 / (3 * viscosity + 0.5)),
      swap_buffers(f, next),
  };

  // After each pass of the lid, see how much the velocity has changed. It is kept in units of the lid's speed.
  const Field velocity("velocity", 2, {.components = {2}});
  const Symbol change("change");
  const auto [density, ux, uy] = moments_of([&](int q) { return f()[q]; });
  const Program until_steady{repeat_until(change < 1e-5, 100,
                                          {
                                              repeat(std::lround(n / lid_speed), step),
                                              set_max(change, abs(ux / lid_speed - velocity()[0])),
                                              stage({velocity()[0] = ux / lid_speed, velocity()[1] = uy / lid_speed}),
                                          })};

  Simulation cavity(until_steady, Grid({n, n}), {.device = default_device()});
  command.show_plan(cavity);
  for (int q = 0; q < 9; ++q) cavity.fill(f()[q], directions[q].weight);
  cavity.run();
  io::save_png("cavity.png", cavity, velocity);

  Checks checks;
  const std::vector<Sample> table = read_table(CAVITY_TABLE);
  bool all_close = true;
  std::puts("     y     table      Weft");
  for (const auto [y, expected] : table) {
    const double u = on_centre_line(cavity.array(velocity), n, y);
    std::printf("%.4f  %8.5f  %8.5f\n", y, expected, u);
    all_close = all_close && std::abs(u - expected) < 0.01;
  }
  checks.that("the 17 rows of " CAVITY_TABLE " were read", table.size() == 17);
  checks.that("the velocity on the centre line is within 0.01 of each", all_close);
  return checks.verdict();
}
