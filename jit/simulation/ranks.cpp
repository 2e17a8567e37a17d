#include "weft/jit/simulation/ranks.hpp"

#include <algorithm>
#include <array>

#include "weft/ir/core/message.hpp"
#include "weft/ir/program/decomposition.hpp"
#include "weft/runtime/gpu/gpu.hpp"

namespace weft::detail {
namespace {

/// Whatever processes are about to do, they first tell each other in this one form, so that a mix-up is found.
struct Intention {
  std::array<char, 32> call{};  // a name, or empty for what runs a plan
  std::uint64_t arguments = 0;  // a hash of those of a named call
  std::uint64_t plan = 0;
  std::uint64_t symbols = 0;  // a hash of their values
  std::int64_t steps = 0;
  std::int64_t step = 0;
  std::int64_t stretch = 0;
};

std::vector<Intention> compare_intentions(const Grid& grid, const Intention& own) {
  std::vector<Intention> all = peers_of(grid).gather(own);
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    const auto differ = [&](const char* what, std::int64_t first, std::int64_t other) {
      if (first != other)
        fail(what, " is ", first, " on rank 0, but ", other, " on rank ", rank, "; all ranks must make the same calls");
    };
    if (all[rank].call != all[0].call) {
      const auto [named, other] =
          all[0].call[0] != 0 ? std::pair(std::size_t{0}, rank) : std::pair(rank, std::size_t{0});
      fail("rank ", named, " has reached ", all[named].call.data(), ", but rank ", other,
           " is in another call; all ranks must make the same calls");
    }
    if (all[rank].arguments != all[0].arguments) {
      fail("ranks 0 and ", rank, " give different fields or options to ", all[0].call.data(),
           "; all ranks must make the same calls");
    }
    if (all[rank].plan != all[0].plan) {
      fail("ranks 0 and ", rank,
           " are about to run different plans; all ranks must make the same calls, with the same ",
           "Program, options, ghost layers and kind of device");
    }
    differ("the count of steps to run", all[0].steps, all[rank].steps);
    differ("the step", all[0].step, all[rank].step);
  }
  return all;
}

}  // namespace

Device device_among_ranks(const Grid& grid, Device wanted) {
  if (grid.sharing() == nullptr || wanted.is_host()) return wanted;
  const int count = Gpu::count(wanted.target());
  return wanted.number() < count ? Device(wanted.target(), (wanted.number() + grid.sharing()->gpu_offset) % count)
                                 : wanted;
}

Machine machine_of_first(const Grid& grid, Machine own) {
  // The processes on a machine share its last cache. Large processors have several, and tell the size of one.
  constexpr std::int64_t least_share = 3 << 19;
  own.l3_bytes = std::max(own.l3_bytes / peers_of(grid).local_count(), std::min(own.l3_bytes, least_share));
  Machine first = own;
  peers_of(grid).broadcast(std::span(&first, 1));
  first.target = own.target;
  first.runs_tiles = own.runs_tiles;
  return first;
}

std::int64_t shortest_stretch(const Grid& grid, std::int64_t wanted, std::int64_t left) {
  const std::vector<Intention> all = compare_intentions(grid, {.steps = left, .stretch = wanted});
  return std::ranges::min(all, {}, &Intention::stretch).stretch;
}

void check_ranks_are_at(const Grid& grid, std::string_view place, std::string_view arguments) {
  if (grid.sharing() == nullptr) return;
  Intention own{.arguments = std::hash<std::string_view>()(arguments)};
  place.copy(own.call.data(), own.call.size() - 1);
  compare_intentions(grid, own);
}

void check_ranks_agree(const Plan& plan, const SymbolValues& symbols, std::int64_t steps) {
  std::vector<Scalar> own;
  std::string bits;
  for (const SymbolPlan& entry : plan.symbols) {
    own.push_back(entry.is_input ? symbols.find(entry.symbol)->cast(entry.dtype) : Scalar());
    bits += std::to_string(own.back().bits()) + ' ';
  }
  const Intention intention{
      .plan = plan.fingerprint, .symbols = std::hash<std::string>()(bits), .steps = steps, .step = symbols.step()};
  const auto has_own_symbols = [&](const Intention& other) { return other.symbols == intention.symbols; };
  if (std::ranges::all_of(compare_intentions(plan.grid, intention), has_own_symbols)) return;

  const std::vector<Scalar> all = peers_of(plan.grid).gather_each(std::span<const Scalar>(own));
  for (std::size_t k = own.size(); k < all.size(); ++k) {
    const std::size_t position = k % own.size();
    if (all[k] == all[position]) continue;
    fail("symbol ", quote(plan.symbols[position].symbol.name()), " is ", all[position], " on rank 0, but ", all[k],
         " on rank ", k / own.size(), "; set it to one value on all ranks");
  }
}

}  // namespace weft::detail
