#pragma once

#include <weft/weft.hpp>

namespace weft::test {

/// Leaves out of `options` each of 'tile_steps' and 'tile_shape' that the Program refuses, as a random one may.
inline Simulation simulate_with_forced_tiles(const Program& program, const Grid& grid, SimulationOptions& options) {
  for (;;) {
    try {
      return {program, grid, options};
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
