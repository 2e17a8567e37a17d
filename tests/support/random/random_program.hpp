// A random Program that Weft must accept, whose fields and symbols have the same bits under every plan.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/random/choices.hpp"
#include "weft/weft.hpp"

namespace weft::test {

struct RandomProgram {
  Program program{};
  Index shape{};
  std::vector<std::int64_t> runs{};  ///< the steps of each call of `run`
  std::string text{};                ///< the statements, for a report

  /// Fills every field but "ballast", ghosts included, sets the symbols, and makes the runs.
  void run(Simulation& sim) const;
};

RandomProgram random_program(Chooser choose);

/// One stencil and its swaps, as a GPU fuses them in time.
RandomProgram random_stencil(Chooser choose);

/// Small tiles of random shapes and depths, as only the CPU's own jit takes them.
void tile_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options);

using AdjustOptions = std::function<void(Chooser, const RandomProgram&, SimulationOptions&)>;

/// Runs this seed's Program with the options that `adjust` sets, and in the interpreter one statement at a time. If
/// an interior or a symbol differs, describes the smallest failing Program that could be derived from it.
std::optional<std::string> find_program_disagreement(std::uint64_t seed, const AdjustOptions& adjust,
                                                     RandomProgram (*write)(Chooser) = random_program);

}  // namespace weft::test
