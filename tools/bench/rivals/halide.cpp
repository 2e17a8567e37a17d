#include "tools/bench/rivals/halide.hpp"

#include <Halide.h>
#include <omp.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "tools/bench/constants.hpp"

namespace weft::bench::halide {
namespace {

using Halide::Func;
using Halide::ImageParam;
using Halide::TailStrategy;

struct Loops {
  Halide::Var x{"x"}, y{"y"}, z{"z"}, lane{"lane"}, block{"block"}, slab{"slab"}, task{"task"};
};

struct Algorithm {
  Func output;
  std::vector<ImageParam> inputs;
  Func laplacian;  // hdiff's intermediate stage
};

// Halide's prefetch directive is not among these: it fetches the whole footprint, which slowed every workload.
struct Choices {
  int rows = 0;     // the height of a block in y, which is swept along z; 0 for whole planes
  int vectors = 1;  // per iteration
  bool keep_laplacian = false;
};

std::string describe(const Choices& choices) {
  std::string name = choices.rows == 0 ? "planes" : std::to_string(choices.rows) + "-row blocks";
  if (choices.vectors > 1) name += ", " + std::to_string(choices.vectors) + " vectors";
  if (choices.keep_laplacian) name += ", sliding Laplacian";
  return name;
}

Algorithm define_jacobi7(const Loops& v) {
  const ImageParam u(Halide::Float(64), 3, "u");
  Func next("next");
  next(v.x, v.y, v.z) = (u(v.x, v.y, v.z) + u(v.x - 1, v.y, v.z) + u(v.x + 1, v.y, v.z) + u(v.x, v.y - 1, v.z) +
                         u(v.x, v.y + 1, v.z) + u(v.x, v.y, v.z - 1) + u(v.x, v.y, v.z + 1)) *
                        Halide::Expr(1.0 / 7);
  return {.output = next, .inputs = {u}};
}

Algorithm define_wave25(const Loops& v) {
  const ImageParam u(Halide::Float(32), 3, "u");
  const ImageParam c(Halide::Float(32), 3, "c");
  Halide::Expr laplacian = static_cast<float>(3 * wave_weights[0]) * u(v.x, v.y, v.z);
  for (int r = 1; r <= wave_radius; ++r) {
    laplacian +=
        static_cast<float>(wave_weights[r]) * (u(v.x - r, v.y, v.z) + u(v.x + r, v.y, v.z) + u(v.x, v.y - r, v.z) +
                                               u(v.x, v.y + r, v.z) + u(v.x, v.y, v.z - r) + u(v.x, v.y, v.z + r));
  }
  Func old("old");
  old(v.x, v.y, v.z) = Halide::undef<float>();  // Halide's way to update an array in place
  old(v.x, v.y, v.z) = 2 * u(v.x, v.y, v.z) - old(v.x, v.y, v.z) + c(v.x, v.y, v.z) * laplacian;
  return {.output = old, .inputs = {u, c}};
}

Algorithm define_lbm19(const Loops& v) {
  const ImageParam f(Halide::Float(64), 4, "f");
  const Halide::Expr zero(0.0);
  std::vector<Halide::Expr> populations;
  Halide::Expr density = zero;
  std::array u{zero, zero, zero};
  for (const auto& [step, weight] : lattice<19>) {
    populations.push_back(f(v.x - step[0], v.y - step[1], v.z - step[2], static_cast<int>(populations.size())));
    density += populations.back();
    for (int axis = 0; axis < 3; ++axis) u[axis] += step[axis] * populations.back();
  }
  for (Halide::Expr& component : u) component /= density;
  const Halide::Expr at_rest = 1 - 1.5F * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
  for (std::size_t q = 0; q < populations.size(); ++q) {
    const auto& [step, weight] = lattice<19>[q];
    const Halide::Expr cu = step[0] * u[0] + step[1] * u[1] + step[2] * u[2];
    const Halide::Expr equilibrium = Halide::Expr(weight) * density * (at_rest + cu * (3 + 4.5F * cu));
    populations[q] += Halide::Expr(relaxation_rate) * (equilibrium - populations[q]);
  }
  Func next("next");
  next(v.x, v.y, v.z) = Halide::Tuple(populations);
  return {.output = next, .inputs = {f}};
}

Algorithm define_hdiff(const Loops& v) {
  const ImageParam in(Halide::Float(64), 3, "in");
  const ImageParam coefficient(Halide::Float(64), 3, "coefficient");
  Func laplacian("laplacian");
  laplacian(v.x, v.y, v.z) = 4 * in(v.x, v.y, v.z) - (in(v.x - 1, v.y, v.z) + in(v.x + 1, v.y, v.z) +
                                                      in(v.x, v.y - 1, v.z) + in(v.x, v.y + 1, v.z));
  const auto flux = [&](int dx, int dy) {
    const Halide::Expr unlimited = laplacian(v.x + dx, v.y + dy, v.z) - laplacian(v.x, v.y, v.z);
    const Halide::Expr slope = in(v.x + dx, v.y + dy, v.z) - in(v.x, v.y, v.z);
    Func limited;
    limited(v.x, v.y, v.z) = select(unlimited * slope > 0, Halide::Expr(0.0), unlimited);
    return limited;
  };
  const Func flux_x = flux(1, 0);
  const Func flux_y = flux(0, 1);
  Func out("out");
  out(v.x, v.y, v.z) =
      in(v.x, v.y, v.z) - coefficient(v.x, v.y, v.z) * (flux_x(v.x, v.y, v.z) - flux_x(v.x - 1, v.y, v.z) +
                                                        flux_y(v.x, v.y, v.z) - flux_y(v.x, v.y - 1, v.z));
  return {.output = out, .inputs = {in, coefficient}, .laplacian = laplacian};
}

void apply(const Choices& choices, Algorithm& algorithm, const Loops& v, int lanes) {
  constexpr int planes_per_task = 64;
  const bool in_place = algorithm.output.has_update_definition();
  Halide::Stage stage = in_place ? algorithm.output.update() : Halide::Stage(algorithm.output);
  // Any size must work, and an update in place may not compute a cell twice.
  stage.split(v.x, v.x, v.lane, lanes * choices.vectors, TailStrategy::GuardWithIf).vectorize(v.lane);
  if (choices.rows == 0) {
    stage.parallel(v.z);
  } else {
    stage.split(v.y, v.block, v.y, choices.rows, TailStrategy::GuardWithIf)
        .split(v.z, v.slab, v.z, planes_per_task, TailStrategy::GuardWithIf)
        .reorder(v.lane, v.x, v.y, v.z, v.block, v.slab)
        .fuse(v.block, v.slab, v.task)
        .parallel(v.task);
  }
  if (choices.keep_laplacian) {
    algorithm.laplacian.store_at(algorithm.output, v.z).compute_at(algorithm.output, v.y).fold_storage(v.y, 4);
    algorithm.laplacian.vectorize(v.x, lanes, TailStrategy::GuardWithIf);
  }
}

// The array with its interior starting at coordinate 0, with or without its ghosts.
template <typename T>
Halide::Buffer<T> wrap(const Dense<T>& array, bool with_ghosts) {
  const DenseLayout& layout = array.layout();
  std::vector<halide_dimension_t> dimensions;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto layers = static_cast<std::int32_t>(with_ghosts ? layout.layers(axis) : 0);
    dimensions.emplace_back(-layers, layout.extent(axis) + 2 * layers, layout.stride(axis));
  }
  if (layout.components > 1) dimensions.emplace_back(0, layout.components, layout.stride(3));
  T* first = const_cast<T*>(with_ghosts ? array.data() : array.origin());
  return Halide::Buffer<T>(first, static_cast<int>(dimensions.size()), dimensions.data());
}

template <typename T>
void realize(Algorithm& algorithm, Dense<T>& output, const std::vector<Dense<T>>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) algorithm.inputs[i].set(wrap(inputs[i], true));
  Halide::Buffer<T> whole = wrap(output, false);
  if (output.layout().components == 1) {
    algorithm.output.realize(whole);
    return;
  }
  std::vector<Halide::Buffer<>> components;
  components.reserve(output.layout().components);
  for (int c = 0; c < output.layout().components; ++c) components.emplace_back(Halide::Buffer<T>(whole.sliced(3, c)));
  algorithm.output.realize(Halide::Realization(components));
}

template <typename T>
std::vector<Schedule<T>> schedules(Algorithm (*define)(const Loops&), const std::vector<Choices>& candidates) {
  // Halide has its own thread pool, which gets as many threads as the other contenders.
  setenv("HL_NUM_THREADS", std::to_string(omp_get_max_threads()).c_str(), 0);
  std::vector<Schedule<T>> result;
  for (const Choices& choices : candidates) {
    const auto compile = [define, choices]() -> typename Schedule<T>::Kernel {
      const Loops loops;
      Algorithm algorithm = define(loops);
      apply(choices, algorithm, loops, Halide::get_jit_target_from_environment().natural_vector_size<T>());
      algorithm.output.compile_jit();
      return [algorithm](Dense<T>& output, const std::vector<Dense<T>>& inputs) mutable {
        realize(algorithm, output, inputs);
      };
    };
    result.push_back({.name = describe(choices), .compile = compile});
  }
  return result;
}

}  // namespace

std::vector<Schedule<double>> jacobi7() { return schedules<double>(define_jacobi7, {{}, {.rows = 32}, {.rows = 128}}); }

std::vector<Schedule<float>> wave25() { return schedules<float>(define_wave25, {{}, {.rows = 16}, {.rows = 32}}); }

std::vector<Schedule<double>> lbm19() { return schedules<double>(define_lbm19, {{}, {.vectors = 2}}); }

std::vector<Schedule<double>> hdiff() {
  return schedules<double>(define_hdiff, {{}, {.vectors = 2}, {.keep_laplacian = true}});
}

}  // namespace weft::bench::halide
