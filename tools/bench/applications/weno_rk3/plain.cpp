#include "tools/bench/applications/loops.hpp"
#include "tools/bench/applications/weno_rk3/problem.hpp"

namespace weft::bench::applications::weno_rk3 {
namespace {

/// A thread's scratch. Each row holds five components.
class Rows {
 public:
  Rows(const Mesh& mesh, int count) : apart_(mesh.nx + 8), values_(5 * apart_ * count) {}

  Offset apart() const { return apart_; }
  double* operator[](int row) { return values_.data() + 5 * apart_ * row; }

 private:
  Offset apart_;
  std::vector<double> values_;
};

/// The fluxes through the upper faces of `count` cells from `w` on.
template <int Axis>
void flux_row(const Mesh& mesh, const double* w, int count, Rows& sides, double* fluxes) {
  const Offset s = mesh.stride(Axis), apart = sides.apart();
  double *left = sides[0], *right = sides[1];
  for (int c = 0; c < 5; ++c) {
    const double* p = w + c * mesh.component;
    WEFT_INDEPENDENT
    for (int i = 0; i < count; ++i) {
      const double on_left = left_of_face(p + i, s), on_right = right_of_face(p + i, s);
      left[c * apart + i] = on_left;
      right[c * apart + i] = on_right;
    }
  }
  WEFT_INDEPENDENT
  for (int i = 0; i < count; ++i)
    store(fluxes + i, apart, rusanov<Axis>(load(left + i, apart), load(right + i, apart)));
}

/// Takes the planes from `begin` to `end`. Fluxes are kept for a row along x and y, and for a plane along z.
void update_planes(const Mesh& mesh, const Stage stage, const double* w, int begin, int end) {
  const int nx = mesh.nx;
  Rows sides(mesh, 2), fluxes(mesh, 4), below(mesh, mesh.ny);
  double *x = fluxes[0], *south = fluxes[1], *north = fluxes[2], *above = fluxes[3];
  const double ratio = cfl_number / *stage.fastest;
  for (int j = 0; j < mesh.ny; ++j) flux_row<2>(mesh, w + mesh.at(0, j, begin - 1), nx, sides, below[j]);
  for (int k = begin; k < end; ++k) {
    flux_row<1>(mesh, w + mesh.at(0, -1, k), nx, sides, south);
    for (int j = 0; j < mesh.ny; ++j) {
      const Offset row = mesh.at(0, j, k);
      flux_row<0>(mesh, w + row - 1, nx + 1, sides, x);
      flux_row<1>(mesh, w + row, nx, sides, north);
      flux_row<2>(mesh, w + row, nx, sides, above);
      double* under = below[j];
      for (int c = 0; c < 5; ++c) {
        const Offset in_rows = c * fluxes.apart(), in_arrays = c * mesh.component + row;
        WEFT_INDEPENDENT
        for (int i = 0; i < nx; ++i) {
          const Offset e = in_rows + i;
          const double outflow = (x[e + 1] - x[e]) + (north[e] - south[e]) + (above[e] - under[e]);
          under[e] = above[e];
          stage.to[in_arrays + i] = stage.value(in_arrays + i, -ratio * outflow);
        }
      }
      std::swap(south, north);
    }
  }
}

void update_on_host(const Mesh& mesh, const Stage& stage, const double* w) {
#pragma omp parallel
  {
    const auto [begin, end] = share_of_thread(mesh.nz);
    if (begin < end) update_planes(mesh, stage, w, begin, end);
  }
}

void update_on_gpu(Launcher& gpu, const Mesh& mesh, const Stage& stage, const double* w,
                   const std::array<double*, 3>& fluxes) {
  const Range all = interior_of(mesh);
  gpu.launch(mesh, grown(all, 0, 1, 0), Flux<0>{fluxes[0], w});
  gpu.launch(mesh, grown(all, 1, 1, 0), Flux<1>{fluxes[1], w});
  gpu.launch(mesh, grown(all, 2, 1, 0), Flux<2>{fluxes[2], w});
  gpu.launch(mesh, all, Update{stage, fluxes[0], fluxes[1], fluxes[2]});
}

}  // namespace

Stepper plain_step(Workspace<double>& space) {
  const Mesh mesh = space.mesh(space.problem().shape, 3);
  double* q = space.load("q", mesh);
  double* between = space.zeros(mesh, 5);
  double* w = space.zeros(mesh, 5);
  double* fastest = space.zeros(1);
  std::array<double*, 3> fluxes{};
  for (double*& flux : fluxes) flux = space.on_host() ? nullptr : space.zeros(mesh, 5);

  return [=, &space](int) {
    const Range all = interior_of(mesh);
    for (int number = 0; number < 3; ++number) {
      const Stage stage{number == 2 ? q : between, number == 0 ? q : between, q, fastest, kept_in(number)};
      const Primitives primitives{w, stage.from};
      number == 0 ? find_max(space, mesh, all, primitives, fastest) : for_each(space, mesh, all, primitives);
      fill_ghosts(space, mesh, all, {w, 0, Image::Mirror, 3, 5});
      fill_ghosts(space, mesh, all, {w, 1, Image::Periodic, 3, 5});
      fill_ghosts(space, mesh, all, {w, 2, Image::Mirror, 3, 5, 3});
      space.on_host() ? update_on_host(mesh, stage, w) : update_on_gpu(space.launcher(), mesh, stage, w, fluxes);
    }
  };
}

}  // namespace weft::bench::applications::weno_rk3
