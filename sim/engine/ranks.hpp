// What a Simulation does besides when its grid is shared.
#pragma once

#include <set>

#include "weft/runtime/device.hpp"
#include "weft/runtime/not_finite.hpp"
#include "weft/runtime/peers/peers.hpp"
#include "weft/sim/engine/runner.hpp"

namespace weft::detail {

/// Runs `work`. If it throws on one process, this throws on all.
template <class Work>
void together(const Grid& grid, const Work& work) {
  grid.sharing() != nullptr ? peers_of(grid).together(work) : work();
}

/// The GPU that this process takes in place of `wanted`.
Device device_among_ranks(const Grid& grid, Device wanted);

/// All processes must make the same plan, so they plan for the threads, caches, card and axis order of the first.
CpuProperties cpu_of_first(const Grid& grid, CpuProperties own);
GpuProperties gpu_of_first(const Grid& grid, GpuProperties own);
int local_count_of_first(const Grid& grid);
Index axis_order_of_first(const Grid& grid, Index own);

/// The steps to take at once: the fewest that any process wants, since each paces its progress by its own clock. Throws
/// unless all have as many steps `left`.
std::int64_t shortest_stretch(const Grid& grid, std::int64_t wanted, std::int64_t left);

/// Throws unless all processes have come to this place, which a message names by these few words. It finds the call
/// that only some of them make, which would otherwise wait for ever. They must also give the same `arguments`.
void check_ranks_are_at(const Grid& grid, std::string_view place, std::string_view arguments = {});

std::int64_t largest_among_ranks(const Grid& grid, std::int64_t own);

/// If some processes have found values that are not finite, the one with the first throws it.
void throw_first_not_finite(const Grid& grid, const std::optional<NotFinite>& own);

/// The kernels of the plan in words, with all their numbers.
std::string formulas_in(const Plan& plan);

/// Throws unless all processes are about to run the same plan, with the same formulas, from the same symbols.
void check_ranks_agree(const Plan& plan, const std::string& formulas, const SymbolValues& symbols, std::int64_t steps);
void check_symbols_agree(const Plan& plan, const SymbolValues& symbols);

/// Throws if processes that hold the same cells of a field have different values in them. It takes the fields that
/// it has looked at off the set.
enum class Fields : std::uint8_t { read, all };
void check_copies_agree(Runner& runner, const GhostState& ghosts, Fields which, std::set<int>& fields);

}  // namespace weft::detail
