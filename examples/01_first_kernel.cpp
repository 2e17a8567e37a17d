// Lesson 1: a first kernel. We solve the heat equation u_t = u_xx + u_yy on the unit square, held at zero on its edges,
// compare the result with the exact solution, and see how close the kernel comes to the speed of memory.
#include <weft/weft.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numbers>
#include <string>
#include <utility>

using namespace weft;

namespace {

constexpr int n = 4096;  // points per axis: far more than the caches hold
constexpr int steps = 100;
constexpr double spacing = 1.0 / (n + 1);
constexpr double dt = 0.2 * spacing * spacing;  // stable up to 0.25
constexpr double wave_number = 100 * std::numbers::pi;

// The exact solution is a pattern of sines that fades. An Expr is a formula; coord(axis) is the cell's coordinate.
Expr exact_solution(double time) {
  const Expr x = (coord(0) + 1) * spacing;
  const Expr y = (coord(1) + 1) * spacing;
  return std::exp(-2 * wave_number * wave_number * time) * sin(wave_number * x) * sin(wave_number * y);
}

struct Speed {
  double gigabytes_per_second;
  double busy_cores;
};

// Repeats a sweep that reads one array and writes another. A GPU works in the background, and `read` waits for it.
Speed measure(int repeats, const Array& written, const auto& sweep) {
  const auto wait = [&] { const auto guard = written.read<double>(default_device()); };
  wait();
  const std::clock_t cpu_start = std::clock();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) sweep();
  wait();
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return {.gigabytes_per_second = 2.0 * sizeof(double) * n * n * repeats / seconds / 1e9,
          .busy_cores = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / seconds};
}

// A kernel can show its machine code, where the register names tell the vector width.
int vector_bits(const Kernel& kernel) {
  const std::string assembly = kernel.code(Code::Assembly);
  if (assembly.find("zmm") != std::string::npos) return 512;
  return assembly.find("ymm") != std::string::npos ? 256 : 128;
}

}  // namespace

int main() {
  // The environment variable WEFT_DEVICE picks where all lessons run: cpu (the default), hip or cuda.
  const Device device = default_device();
  const auto kernel_of = [&](const Assignment& assignment) {
    return compile(create_kernel(assignment, {.target = device.target()}));
  };

  // Fields and symbols are names for arrays and numbers that come later. u(1, 0) is the neighbour along axis 0.
  const Field u("u", 2), next("next", 2);
  const Symbol alpha("alpha");
  const Kernel step = kernel_of(next() = u() + alpha * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1) - 4 * u()));

  // Arrays hold the data, and start as zeros. Kernels write only the interior, so the ghost layer is our cold edge.
  Array now({n, n}, {.ghost = 1}), later({n, n}, {.ghost = 1});
  kernel_of(u() = exact_solution(0))({{u, now}});

  // No sweep over these arrays can be much faster than copying one into the other.
  const BoundKernel copy = kernel_of(next() = u()).bind({{u, now}, {next, later}});
  copy();
  const Speed ceiling = measure(steps / 2, later, copy);

  const auto advance = [&] {
    step({{u, now}, {next, later}, {alpha, dt / (spacing * spacing)}});
    std::swap(now, later);  // arrays are handles, so no data moves
  };
  advance();  // not timed, as a first call may compile a variant for the arrays that it meets
  const Speed heat = measure(steps - 1, now, advance);

  // A reduction comes back from the call.
  const Symbol largest("largest");
  const Kernel compare = kernel_of(set_max(largest, abs(u() - exact_solution(steps * dt))));
  const auto error = compare({{u, now}}).get<double>(largest);

  std::printf("Heat equation: %d steps on %d x %d points, ", steps, n, n);
  if (device.is_host()) {
    std::printf("with %d-bit vectors and %.1f cores busy\n", vector_bits(step), heat.busy_cores);
  } else {
    std::printf("on the GPU %s\n", device.model().c_str());
  }
  std::printf("Error against the exact solution: %.1e\n", error);
  std::printf("Speed: %.1f GB/s, %.0f%% of copy bandwidth (%.1f GB/s)\n", heat.gigabytes_per_second,
              100 * heat.gigabytes_per_second / ceiling.gigabytes_per_second, ceiling.gigabytes_per_second);

  // The pattern has faded by a fifth, and the scheme's own error on this grid is 1.3e-4.
  return error < 2e-4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
