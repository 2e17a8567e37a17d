// An index-list kernel: link-wise bounce-back of a D3Q19 fluid at the spheres of a porous medium.
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "tools/bench/constants.hpp"
#include "tools/bench/harness/arrays.hpp"
#include "tools/bench/harness/lineup.hpp"
#include "tools/bench/harness/output.hpp"
#include "tools/bench/rivals/plain.hpp"
#include "tools/bench/workloads.hpp"

namespace weft::bench::workloads {
namespace {

using Cell = std::array<std::int32_t, 3>;

// One row for each pair of a fluid cell and a direction in which its neighbour is solid.
struct Links {
  std::vector<std::int32_t> cells;
  std::vector<std::int32_t> directions;
};

// Each cube of 16 cells holds one sphere at a random place, clear of the cube's faces.
bool is_solid(const Cell& cell) {
  constexpr int cube = 16;
  constexpr double radius = 5.5;
  if (std::ranges::min(cell) < 0) return false;
  const std::uint64_t sphere = cell[0] / cube + 4096 * (cell[1] / cube + std::uint64_t{4096} * (cell[2] / cube));
  double squared_distance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double distance = cell[axis] % cube - (radius + 1 + 2 * uniform_number(axis, sphere));
    squared_distance += distance * distance;
  }
  return squared_distance < radius * radius;
}

void add_links_of(const Cell& cell, Links& links) {
  if (is_solid(cell)) return;
  for (std::int32_t q = 0; q < 19; ++q) {
    const auto& step = lattice<19>[q].step;
    if (!is_solid({cell[0] + step[0], cell[1] + step[1], cell[2] + step[2]})) continue;
    links.cells.insert(links.cells.end(), cell.begin(), cell.end());
    links.directions.push_back(q);
  }
}

Links find_links(const Extents& shape) {
  Links links;
  for (std::int32_t z = 0; z < shape[2]; ++z) {
    for (std::int32_t y = 0; y < shape[1]; ++y) {
      for (std::int32_t x = 0; x < shape[0]; ++x) add_links_of({x, y, z}, links);
    }
  }
  return links;
}

Table steps_along(int axis, std::string name) {
  std::vector<int> steps;
  steps.reserve(19);
  for (const Direction& direction : lattice<19>) steps.push_back(direction.step[axis]);
  return {std::move(name), steps};
}

}  // namespace

Report bounce_back(const Settings& settings) {
  const Extents standard{160, 160, 160};
  const DenseLayout layout{.shape = settings.shape(standard), .ghost = {1, 1, 1}, .components = 19};
  Links links = find_links(layout.shape);
  const std::size_t count = links.directions.size();
  Output<double> populations(layout, [&](Dense<double>& f) { plain::bounce_back(f, links.cells, links.directions); });

  Lineup lineup(settings, {.workload = "bounce-back",
                           .size = layout.shape,
                           .updates = static_cast<double>(count),
                           .figures = {{.name = "links", .value = static_cast<double>(count)}}});
  lineup.add_weft([&](CreateKernelConfig config) {
    const Field f("f", 3, {.components = {19}});
    const Field cells = Field::index_list("cells", 3, i32);
    const Field q = Field::per_index("q", cells, {.dtype = i32});
    const Table dx = steps_along(0, "dx"), dy = steps_along(1, "dy"), dz = steps_along(2, "dz");
    config.index_field = cells;
    config.assume_independent = true;  // links read fluid cells and write solid ones
    const Kernel reflect = compile(create_kernel({f(dx[q()], dy[q()], dz[q()])[18 - q()] = f()[q()]}, config));
    return populations.weft(reflect.bind({{f, populations.array()},
                                          {cells, View(links.cells.data(), {count, 3}, {.order = Order::C})},
                                          {q, View(links.directions.data(), {count})}}));
  });
  lineup.add(populations.plain());
  return lineup.run(0);
}

}  // namespace weft::bench::workloads
