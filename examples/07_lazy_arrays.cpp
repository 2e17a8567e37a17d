// Lesson 7: lazy arrays. Write whole-array code as in NumPy. An eager context computes each operation at once. A lazy
// one collects them, and turns them into a Program with few kernels and no arrays in between.
#include <weft/weft.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <tuple>

#include "checks.hpp"

using namespace weft;

namespace {

constexpr int n = 1 << 20, steps = 50;
constexpr double k = 2 * std::numbers::pi * 1024 / n, dt = 0.5;

// One step of the wave equation on a ring. Tensors are immutable, so it returns the new state.
std::tuple<Tensor, Tensor> leapfrog(const Tensor& u, const Tensor& v, const Tensor& duration) {
  const Tensor midway = u + duration / 2 * v;
  const Tensor new_v = v + duration * (roll(midway, 1) - 2 * midway + roll(midway, -1));
  return {midway + duration / 2 * new_v, new_v};
}

// The same code serves both contexts.
Array standing_wave(const char* name, const ArrayContext& context) {
  Tensor u = sin(k * context.arange(n)), v = context.zeros({n});

  // A lazy context traces the function once. Numbers are passed as tensors, so a new `dt` would compile nothing.
  const auto step = context.compile(leapfrog);
  std::tie(u, v) = step(u, v, dt);

  const auto start = std::chrono::steady_clock::now();
  for (int i = 1; i < steps; ++i) std::tie(u, v) = step(u, v, dt);

  // `freeze` gives a plain Array, which belongs to no context.
  const Array result = context.freeze(u);
  const double crest = result.read<double>()(256);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("%-5s: crest %.6f, %.2f ms for each step\n", name, crest, time.count() / (steps - 1));
  return result;
}

}  // namespace

int main() {
  const EagerContext eager(default_device());
  const LazyContext lazy(default_device());

  // `thaw` brings an Array into a context.
  const Tensor at_once = lazy.thaw(standing_wave("eager", eager));
  const Tensor deferred = lazy.thaw(standing_wave("lazy", lazy));
  const Tensor exact = std::cos(k * steps * dt) * sin(k * lazy.arange(n));

  Checks checks;
  checks.that("both contexts give the same bits", lazy.freeze(all(at_once == deferred)).read<bool>()());
  checks.below("error", lazy.freeze(max(abs(deferred - exact))).read<double>()(), 1e-7);
  return checks.verdict();
}
