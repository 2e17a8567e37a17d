#include "tools/bench/applications/elastic/problem.hpp"
#include "tools/bench/applications/loops.hpp"

namespace weft::bench::applications::elastic {

template <int R>
Stepper plain_step(Workspace<float>& space) {
  const Extents& shape = space.problem().shape;
  const Mesh mesh = space.mesh(shape, R);
  const auto field = [&](const char* name) { return space.load(name, mesh); };
  const Earth earth{field("vx"),
                    field("vy"),
                    field("vz"),
                    field("xx"),
                    field("yy"),
                    field("zz"),
                    field("xy"),
                    field("xz"),
                    field("yz"),
                    field("buoyancy"),
                    field("lambda"),
                    field("mu"),
                    space.load("sponge x"),
                    space.load("sponge y"),
                    space.load("sponge z")};
  std::vector<Cell> cells(receiver_count);
  for (int receiver = 0; receiver < receiver_count; ++receiver) cells[receiver] = receiver_in(shape, receiver).cell();
  const Cell source = source_in(shape).cell();
  const Cell* receivers = space.list(cells);
  const float* wavelet = space.load("wavelet");
  const float* source_weights = space.load("source weights");
  const float* receiver_weights = space.load("receiver weights");
  float* traces = space.load("traces");

  return [=, &space](int step) {
    const Range all = interior_of(mesh), surface = face_of(all, 2);
    for_each(space, mesh, surface, FreeSurface<R>{earth});
    for_each(space, mesh, all, Velocity<R>{earth});
    for_each(space, mesh, surface, Stress<R, true>{earth});
    for_each(space, mesh, grown(all, 2, -1, 0), Stress<R, false>{earth});
    for_each(space, mesh, list_of(8), Explosion{earth, source, source_weights, wavelet + step});
    for_each(space, mesh, list_of(receiver_count),
             Record{earth.vz, receivers, receiver_weights, traces + step, space.problem().steps});
  };
}

template Stepper plain_step<2>(Workspace<float>&);
template Stepper plain_step<4>(Workspace<float>&);

}  // namespace weft::bench::applications::elastic
