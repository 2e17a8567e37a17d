// Times one time loop from Fortran and from C++. Each steps an array of its own, and they take turns. A third
// loop leaves its arrays to Weft, which shows what it costs to have the result in one's own array after each call.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <vector>

#include "weft/text.hpp"
#include "weft/weft.hpp"

extern "C" {
void fortran_start(const char* text, int length, int n, const double* values);
void fortran_loop(int calls, int steps);
void fortran_finish(int n, double* values);
}

namespace {

using namespace weft;

constexpr std::string_view heat = R"(
field u, next: f64[2D]
symbol alpha
option measure = false  # so that both keep the same tiles
fill_ghosts(u, Periodic{})
next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u())
swap_buffers(u, next)
)";

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Prints a row, and returns whether both loops gave the same bits.
bool compare(int n, int steps) {
  std::vector<double> u((n + 2) * (n + 2));
  for (int k = 0; k < std::ssize(u); ++k) u[k] = k % 17;
  fortran_start(heat.data(), static_cast<int>(heat.size()), n, u.data());
  const Script script = parse_script(heat);
  const View view(u.data(), {n, n}, {.order = Order::Fortran, .ghost = 1});
  Simulation sim(*script.program, Grid({n, n}), {.arrays = {{script.field("u"), view}}, .plan = script.plan});
  Simulation allocating(*script.program, sim.grid(), {.plan = script.plan});
  allocating.array(script.field("u")).copy_from(view);
  const Symbol alpha = script.symbol("alpha");

  constexpr int cells_of_a_turn = 20'000'000;
  const int calls = std::max(cells_of_a_turn / (n * n * steps), 1);
  const auto cpp_loop = [&](Simulation& simulation) {
    for (int k = 1; k <= calls; ++k) {
      simulation.set(alpha, 0.125 + 0.0625 * (k % 2));
      simulation.run(steps);
    }
  };
  cpp_loop(sim);  // these three compile
  cpp_loop(allocating);
  fortran_loop(calls, steps);

  constexpr int rounds = 21;
  std::vector<double> times;
  std::vector<double> ratios;
  std::vector<double> allocating_times;
  for (int round = 0; round < rounds; ++round) {
    times.push_back(seconds_of([&] { cpp_loop(sim); }));
    ratios.push_back(times.back() / seconds_of([&] { fortran_loop(calls, steps); }));
    allocating_times.push_back(seconds_of([&] { cpp_loop(allocating); }));
  }
  std::ranges::sort(allocating_times);
  std::ranges::sort(times);
  std::ranges::sort(ratios);
  const auto microseconds = [&](const std::vector<double>& sorted) {
    return 1e6 * sorted[rounds / 2] / (calls * steps);
  };
  fmt::print("{:>4} x {:<4} {:>12} {:>16.1f} {:>18.1f} {:>13.2f} ({:.2f} to {:.2f})\n", n, n, steps,
             microseconds(times), microseconds(allocating_times), ratios[rounds / 2], ratios[rounds / 4],
             ratios[3 * rounds / 4]);

  std::vector<double> from_fortran(u.size());
  fortran_finish(n, from_fortran.data());
  return from_fortran == u;
}

}  // namespace

int main() {
  fmt::print(
      "cells       steps a call   C++, us a step   in Weft's arrays   Fortran's speed over C++'s: median "
      "(quartiles)\n");
  for (const int n : {64, 256, 2048}) {
    for (const int steps : {1, 64}) {
      if (compare(n, steps)) continue;
      fmt::print(stderr, "the two loops gave different values\n");
      return 1;
    }
  }
}
