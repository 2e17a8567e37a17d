// The right-hand side of a discontinuous Galerkin scheme as array code, compiled and eager.
#include <algorithm>
#include <cmath>

#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/workloads.hpp"
#include "tools/bench/workloads/array_code.hpp"

namespace weft::bench::workloads {
namespace {

// Cubic triangles.
constexpr int nodes = 10;
constexpr int face_nodes = 12;

template <class T>
struct Waves {
  T hx, hy, ez;
};

/// The first axis of all but the operators counts the elements.
template <class T>
struct Triangles {
  T dr, ds, lift;           // nodes by nodes, and nodes by face nodes
  T rx, ry, sx, sy;         // one for each element
  T nx, ny, scale;          // one for each face node
  T own_node;               // of each face node
  T far_element, far_node;  // across the face
};

/// Maxwell's equations in two dimensions, with upwind fluxes.
Waves<Tensor> maxwell(const Triangles<Tensor>& mesh, const Waves<Tensor>& q) {
  const auto jump = [&](const Tensor& u) { return u[{Slice{}, mesh.own_node}] - u[{mesh.far_element, mesh.far_node}]; };
  const auto lifted = [&](const Tensor& flux) { return 0.5 * einsum("if,ef->ei", mesh.lift, mesh.scale * flux); };
  const auto derivative = [&](const Tensor& u, const Tensor& by_r, const Tensor& by_s) {
    return by_r * einsum("ij,ej->ei", mesh.dr, u) + by_s * einsum("ij,ej->ei", mesh.ds, u);
  };
  const Tensor hx = jump(q.hx), hy = jump(q.hy), ez = jump(q.ez);
  const Tensor normal = mesh.nx * hx + mesh.ny * hy;
  return {lifted(mesh.ny * ez + normal * mesh.nx - hx) - derivative(q.ez, mesh.ry, mesh.sy),
          lifted(normal * mesh.ny - mesh.nx * ez - hy) + derivative(q.ez, mesh.rx, mesh.sx),
          lifted(mesh.ny * hx - mesh.nx * hy - ez) + derivative(q.hy, mesh.rx, mesh.sx) -
              derivative(q.hx, mesh.ry, mesh.sy)};
}

/// Two triangles in each cell of a periodic grid. The numbers are random: only their count matters here.
Triangles<Array> random_triangles(std::int64_t columns, std::int64_t rows) {
  const std::int64_t count = 2 * columns * rows;
  std::uint64_t seed = 10;
  const auto random = [&](std::int64_t first, std::int64_t second) {
    return to_array(Dense<double>({{first, second}, {0, 0}}, ++seed));
  };
  const auto indices = [](const Index& shape) { return Array(shape, {.dtype = i32}); };
  const Triangles<Array> mesh{random(nodes, nodes),
                              random(nodes, nodes),
                              random(nodes, face_nodes),
                              random(count, 1),
                              random(count, 1),
                              random(count, 1),
                              random(count, 1),
                              random(count, face_nodes),
                              random(count, face_nodes),
                              random(count, face_nodes),
                              indices({face_nodes}),
                              indices({count, face_nodes}),
                              indices({count, face_nodes})};
  constexpr std::array<int, face_nodes> on_faces{0, 1, 2, 3, 3, 6, 8, 9, 0, 4, 7, 9};
  const auto own = mesh.own_node.overwrite<int>(), element = mesh.far_element.overwrite<int>(),
             node = mesh.far_node.overwrite<int>();
  for (int f = 0; f < face_nodes; ++f) {
    own(f) = on_faces[f];
    const int face = f / 4;
    for (std::int64_t e = 0; e < count; ++e) {
      const int step = e % 2 == 0 ? -1 : 1;
      const std::int64_t x = (e / 2 % columns + (face == 2 ? step : 0) + columns) % columns;
      const std::int64_t y = (e / 2 / columns + (face == 0 ? step : 0) + rows) % rows;
      element(e, f) = static_cast<int>(2 * (y * columns + x) + 1 - e % 2);
      node(e, f) = on_faces[4 * face + 3 - f % 4];
    }
  }
  return mesh;
}

/// The largest difference from a plain loop over the elements, relative to the largest value.
double difference_from_loop(const Triangles<Array>& mesh, const Waves<Array>& q, const Waves<Array>& result) {
  const auto real = [](const Array& array) { return array.read<double>(); };
  const auto dr = real(mesh.dr), ds = real(mesh.ds), lift = real(mesh.lift), rx = real(mesh.rx), ry = real(mesh.ry),
             sx = real(mesh.sx), sy = real(mesh.sy), nx = real(mesh.nx), ny = real(mesh.ny), scale = real(mesh.scale);
  const auto own = mesh.own_node.read<int>(), element = mesh.far_element.read<int>(), node = mesh.far_node.read<int>();
  const std::array u{real(q.hx), real(q.hy), real(q.ez)}, actual{real(result.hx), real(result.hy), real(result.ez)};
  double largest = 0, worst = 0;
  for (std::int64_t e = 0; e < q.ez.shape()[0]; ++e) {
    const int i = static_cast<int>(e % nodes);  // every element, at one of its nodes
    std::array<double, 3> expected{};
    for (int j = 0; j < nodes; ++j) {
      const double dx = rx(e, 0) * dr(i, j) + sx(e, 0) * ds(i, j), dy = ry(e, 0) * dr(i, j) + sy(e, 0) * ds(i, j);
      expected[0] -= dy * u[2](e, j);
      expected[1] += dx * u[2](e, j);
      expected[2] += dx * u[1](e, j) - dy * u[0](e, j);
    }
    for (int f = 0; f < face_nodes; ++f) {
      const auto jump = [&](int k) { return u[k](e, own(f)) - u[k](element(e, f), node(e, f)); };
      const double x = nx(e, f), y = ny(e, f), normal = x * jump(0) + y * jump(1),
                   weight = lift(i, f) * scale(e, f) / 2;
      expected[0] += weight * (y * jump(2) + normal * x - jump(0));
      expected[1] += weight * (normal * y - x * jump(2) - jump(1));
      expected[2] += weight * (y * jump(0) - x * jump(1) - jump(2));
    }
    for (int k = 0; k < 3; ++k) {
      largest = std::max(largest, std::abs(expected[k]));
      worst = std::isnan(actual[k](e, i)) ? INFINITY : std::max(worst, std::abs(actual[k](e, i) - expected[k]));
    }
  }
  return worst / largest;
}

Contender maxwell_in(const std::string& name, const ArrayContext& context, const Triangles<Array>& mesh,
                     const Waves<Array>& q) {
  const auto run = [compiled = context.compile(maxwell), thawed = context.thaw(mesh), state = context.thaw(q)] {
    return compiled(thawed, state);
  };
  return finishing_on(context.device(), {.name = name, .run = run, .check = [=] {
                                           return difference_from_loop(mesh, q, context.freeze(run()));
                                         }});
}

}  // namespace

Report dg_tensors(const Settings& settings) {
  refuse_variants(settings);
  const Extents standard(2, settings.device.is_host() ? 384 : 1024);
  const Extents cells = settings.shape(standard);
  const Triangles<Array> mesh = random_triangles(cells[0], cells[1]);
  const DenseLayout layout{{2 * cells[0] * cells[1], nodes}, {0, 0}};
  const Waves<Array> q{to_array(Dense<double>(layout, 1)), to_array(Dense<double>(layout, 2)),
                       to_array(Dense<double>(layout, 3))};
  Lineup lineup(settings, {.workload = "dg-tensors", .size = cells, .updates = static_cast<double>(layout.cells())});
  lineup.add(maxwell_in("weft", LazyContext(settings.device), mesh, q));
  lineup.add(maxwell_in("eager", EagerContext(settings.device), mesh, q));
  return lineup.run(rounding_tolerance<double>);
}

}  // namespace weft::bench::workloads
