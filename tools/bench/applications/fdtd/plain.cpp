#include "tools/bench/applications/fdtd/problem.hpp"
#include "tools/bench/applications/loops.hpp"

namespace weft::bench::applications::fdtd {
namespace {

template <bool Electric>
HalfStep<Electric> with_layers(Workspace<float>& space, const Mesh& mesh, HalfStep<Electric> half) {
  half.thickness = layer_thickness(space.problem().shape);
  for (int axis = 0; axis < 3; ++axis) {
    const Offset cells = Offset{2} * half.thickness * mesh.extent((axis + 1) % 3) * mesh.extent((axis + 2) % 3);
    half.layers[axis] = {space.load(name_of("decay", Electric, axis)), space.load(name_of("gain", Electric, axis)),
                         space.zeros(cells), space.zeros(cells)};
  }
  return half;
}

template <int Axis, bool Electric>
WEFT_CELL void absorb_in_row(const Mesh& mesh, const HalfStep<Electric>& half, int begin, int end, int j, int k) {
  const int gap = half.gap_below(mesh, Axis, Cell{begin, j, k}[Axis]);
  float* next = half.to + (Axis + 1) % 3 * mesh.component + mesh.at(0, j, k);
  float* after_next = half.to + (Axis + 2) % 3 * mesh.component + mesh.at(0, j, k);
  WEFT_INDEPENDENT
  for (int i = begin; i < end; ++i) half.template absorb<Axis>(mesh, i, j, k, gap, next[i], after_next[i]);
}

/// On the host, a row takes the terms of its layers while it is in L1.
template <bool Electric>
void sweep(Workspace<float>& space, const Mesh& mesh, const HalfStep<Electric>& half) {
  if (!space.on_host()) {
    space.launcher().launch(mesh, interior_of(mesh), half);
    return;
  }
  for_each_row<float>(interior_of(mesh), [mesh, half](int j, int k) {
    const int nx = mesh.nx;
    WEFT_INDEPENDENT
    for (int i = 0; i < nx; ++i) half.store(mesh, mesh.at(i, j, k), half.advanced(mesh, mesh.at(i, j, k)));
    absorb_in_row<0>(mesh, half, 0, half.thickness, j, k);
    absorb_in_row<0>(mesh, half, nx - half.thickness, nx, j, k);
    if (half.in_layer(mesh, 1, j)) absorb_in_row<1>(mesh, half, 0, nx, j, k);
    if (half.in_layer(mesh, 2, k)) absorb_in_row<2>(mesh, half, 0, nx, j, k);
  });
}

}  // namespace

Stepper plain_step(Workspace<float>& space) {
  const Mesh mesh = space.mesh(space.problem().shape, 1);
  float* e = space.load("E", mesh);
  float* h = space.load("H", mesh);
  const float* material = space.load("material", mesh);
  const auto magnetic = with_layers(space, mesh, HalfStep<false>{h, e, material});
  const auto electric = with_layers(space, mesh, HalfStep<true>{e, h, material});
  const Antennas antennas = antennas_in(space.problem().shape);
  const float* pulse = space.load("pulse");
  float* trace = space.load("trace");

  return [=, &space](int step) {
    sweep(space, mesh, magnetic);
    sweep(space, mesh, electric);
    for_each(space, mesh, list_of(1), SendAndReceive{antennas, e + 2 * mesh.component, pulse + step, trace + step});
  };
}

}  // namespace weft::bench::applications::fdtd
