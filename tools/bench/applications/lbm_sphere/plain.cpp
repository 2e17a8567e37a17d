#include "tools/bench/applications/lbm_sphere/problem.hpp"
#include "tools/bench/applications/loops.hpp"

namespace weft::bench::applications::lbm_sphere {
namespace {

struct Sphere {
  std::vector<Cell> solid, surface;
  std::vector<int> links;  ///< of the surface's cells

  explicit Sphere(const Extents& shape) {
    for (int k = 0; k < shape[2]; ++k) {
      for (int j = 0; j < shape[1]; ++j) {
        for (int i = 0; i < shape[0]; ++i) {
          if (is_solid(shape, i, j, k)) add(shape, i, j, k);
        }
      }
    }
  }

  void add(const Extents& shape, int i, int j, int k) {
    solid.push_back({i, j, k});
    int bits = 0;
    for (int q = 1; q < directions; ++q) {
      if (!is_solid(shape, i - step_of(q, 0), j - step_of(q, 1), k - step_of(q, 2))) bits |= 1 << q;
    }
    if (bits == 0) return;
    surface.push_back({i, j, k});
    links.push_back(bits);
  }
};

}  // namespace

Stepper plain_step(Workspace<double>& space) {
  const Mesh mesh = space.mesh(space.problem().shape, 1);
  const Sphere sphere(space.problem().shape);
  const int solid_count = sphere.solid.size(), surface_count = sphere.surface.size();
  const Cell* solid = space.list(sphere.solid);
  const Cell* surface = space.list(sphere.surface);
  const int* links = space.list(sphere.links);
  double* f = space.load("f", mesh);
  double* next = space.zeros(mesh, directions);
  double* forces = space.load("forces");

  return [=, &space](int step) mutable {
    const BounceBack bounce{f, surface, links};
    for_each(space, mesh, list_of(surface_count), bounce);
    for (int axis = 0; axis < 3; ++axis) {
      add_up(space, mesh, surface_count, Force{bounce, axis}, forces + step + axis * space.problem().steps);
    }
    const Range all = interior_of(mesh), wide = grown(all, 0, 1, 1);
    for_each(space, mesh, face_of(all, 0), Edges<0>{f});
    for_each(space, mesh, face_of(wide, 1), Edges<1>{f});
    for_each(space, mesh, face_of(grown(wide, 1, 1, 1), 2), Edges<2>{f});
    for_each(space, mesh, all, StreamAndCollide{next, f});
    for_each(space, mesh, list_of(solid_count), PutToRest{next, solid});
    space.swap(f, next);
  };
}

}  // namespace weft::bench::applications::lbm_sphere
