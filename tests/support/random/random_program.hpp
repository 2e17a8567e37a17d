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
  /// Unless it is empty, the same with plain fields and boundaries for its temporaries. Plans and the interpreter start
  /// from one reading of what a temporary means, so only this can tell if that is wrong.
  Program spelled_out{};
  Index shape{};
  std::vector<std::int64_t> runs{};  ///< the steps of each call of `run`
  std::string text{};                ///< the statements, for a report

  /// Fills every field but "ballast", ghosts included, and sets the symbols.
  void start(Simulation& sim) const;

  /// Starts, and makes the runs.
  void run(Simulation& sim) const;
};

RandomProgram random_program(Chooser choose);

/// Most of its stages use a costly formula at several offsets.
RandomProgram random_recurring_program(Chooser choose);

/// One stencil with its swaps, scalars and sum, as a GPU fuses them in time.
RandomProgram random_stencil(Chooser choose);

/// Many stages that hand on stored temporaries, as a solver's do, with boundaries, branches, loops, transfers between
/// grids and logs among them.
RandomProgram random_chain(Chooser choose);

/// Small tiles of random shapes and depths, for compiled code on the CPU.
void tile_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options);

/// The same for one step or more.
void tile_one_step_or_more(Chooser choose, const RandomProgram& program, SimulationOptions& options);

/// Pipelines of several steps, or of one step's stages, on the device that WEFT_DEVICE names.
void fuse_steps_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options);
void fuse_stages_randomly(Chooser choose, const RandomProgram& program, SimulationOptions& options);

/// Gives some fields arrays of the user's, for the cells that this process has of the grid.
void give_arrays_randomly(Chooser choose, const RandomProgram& program, const Grid& grid, SimulationOptions& options);

/// Takes the state from one Simulation to another.
using Restart = std::function<void(Simulation& from, Simulation& to)>;

using AdjustOptions = std::function<void(Chooser, const RandomProgram&, SimulationOptions&)>;

/// Runs this seed's Program with the options that `adjust` sets, and with any restarts between its runs. The
/// interpreter takes all its steps in one run, one statement at a time. If an interior or a symbol differs, describes
/// the smallest failing Program that could be derived from it.
std::optional<std::string> find_program_disagreement(std::uint64_t seed, const AdjustOptions& adjust,
                                                     RandomProgram (*write)(Chooser) = random_program,
                                                     const Restart& restart = {});

}  // namespace weft::test
