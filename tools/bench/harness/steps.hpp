// Contests over many time steps of a sweep, which Weft gets as one Program.
#pragma once

#include "tools/bench/harness/stencil.hpp"
#include "tools/bench/programs.hpp"

namespace weft::bench {

enum class Extra : std::uint8_t {
  None,      ///< fixed ghosts
  Periodic,  ///< on every face
  Source,    ///< a point source in the middle, and a line of receivers along x
};

struct Stepping {
  Extra extra = Extra::None;     ///< "bare" is Weft without it
  double coefficient_scale = 1;  ///< for the inputs after the first
};

template <typename T>
Report time_steps(const Stencil<T>& stencil, const Stepping& stepping, const Settings& settings);

}  // namespace weft::bench
