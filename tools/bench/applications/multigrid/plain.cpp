#include "tools/bench/applications/loops.hpp"
#include "tools/bench/applications/multigrid/cells.hpp"
#include "tools/bench/applications/multigrid/problem.hpp"

namespace weft::bench::applications::multigrid {
namespace {

void relax(Workspace<double>& space, const Mesh& mesh, const Level& level, int sweeps) {
  const Range pairs = grown(interior_of(mesh), 0, 0, -mesh.nx / 2);
  for (int half = 0; half < 2 * sweeps; ++half) for_each(space, mesh, pairs, Relax{level, half % 2});
}

}  // namespace

Stepper plain_step(Workspace<double>& space) {
  std::vector<Mesh> meshes;
  std::vector<Level> levels;
  for (const Extents& shape : level_shapes(space.problem().shape)) {
    const Mesh& mesh = meshes.emplace_back(space.mesh(shape, 1));
    levels.push_back(levels.empty() ? Level{space.load("u", mesh), space.load("f", mesh), 1}
                                    : Level{space.zeros(mesh), space.zeros(mesh), 2 * levels.back().h});
  }

  return [=, &space](int) {
    const int coarsest = static_cast<int>(levels.size()) - 1;
    for (int n = 0; n < coarsest; ++n) {
      relax(space, meshes[n], levels[n], smoothing_sweeps);
      for_each(space, meshes[n], interior_of(meshes[n + 1]), Restrict{levels[n], levels[n + 1], meshes[n + 1]});
    }
    relax(space, meshes[coarsest], levels[coarsest], coarsest_sweeps);
    for (int n = coarsest - 1; n >= 0; --n) {
      for_each(space, meshes[n], interior_of(meshes[n + 1]), Correct{levels[n], levels[n + 1], meshes[n + 1]});
      relax(space, meshes[n], levels[n], smoothing_sweeps);
    }
  };
}

}  // namespace weft::bench::applications::multigrid
