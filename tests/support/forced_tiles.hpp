#pragma once

#include <weft/weft.hpp>

#include "weft/plan/schedule/overlap.hpp"

namespace weft::test {

/// No option asks for slices or for an order, so a CPU's tiles get them by their shape, before they first run.
inline Simulation with_varied_tiles(Simulation sim) {
  detail::for_each_task<detail::TiledTask>(sim.plan().step, [&](const detail::TiledTask& tiled) {
    auto& schedule = const_cast<detail::Schedule&>(tiled.schedule);  // NOLINT(*-const-cast)
    if (schedule.memory != detail::TileMemory::cache) return;
    const std::int64_t height = schedule.shape[schedule.axes.back()];
    schedule.slice = (height + schedule.steps()) % 3;
    if (const auto outer = detail::links_outside_overlap(sim.plan(), tiled)) {
      const bool overlaps = height % 4 != 3;
      schedule.order = overlaps ? detail::TileOrder::overlapped : detail::TileOrder::skewed;
      schedule.outer = overlaps ? *outer : detail::OuterLinks();
    }
  });
  return sim;
}

/// Leaves out of `options` each of 'tile_steps' and 'tile_shape' that the Program refuses, as a random one may.
inline Simulation simulate_with_forced_tiles(const Program& program, const Grid& grid, SimulationOptions& options) {
  for (;;) {
    try {
      return with_varied_tiles({program, grid, options});
    } catch (const Error& error) {
      const std::string_view message = error.what();
      if (message.find("'tile_steps' cannot take effect") != std::string_view::npos) {
        options.plan.tile_steps = 1;
      } else if (message.find("'tile_shape' cannot take effect") != std::string_view::npos) {
        options.plan.tile_shape = {};
      } else {
        throw;
      }
    }
  }
}

}  // namespace weft::test
