// The first half of the legality check, which holds for tiles of any shape. lay_out.hpp has the second.
#pragma once

#include <map>
#include <set>
#include <span>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

inline constexpr std::int64_t most_unrolled_iterations = 8;

/// Tasks in a row whose dependences are all known offsets, so that their cells can run in another order.
///
/// Where the host drives the tiles, a chain also takes branches whose conditions are known before it runs. It defers
/// the scalars and small kernels that need one of its reductions, or that fit no tile. It takes offsets that only a
/// reach bounds, short loops, and transfers between grids.
class Chain {
 public:
  Chain(const Plan& plan, TileMemory memory)
      : plan_(&plan), least_rank_(memory == TileMemory::cache ? 2 : 1), is_host_driven_(memory == TileMemory::cache) {}

  /// Takes the task, or else says why it cannot.
  std::optional<Refusal> add(const Task& task);

  /// Why the chain cannot follow itself within one time block, if it cannot.
  [[nodiscard]] std::optional<Refusal> refusal_to_repeat() const;

  [[nodiscard]] const Block& tasks() const { return tasks_; }

  /// See Schedule::deferred.
  [[nodiscard]] const std::set<std::size_t>& deferred() const { return state_.deferred; }

  /// By link, where it is not 1. See TilePart::scale.
  [[nodiscard]] const std::map<std::size_t, Index>& scales() const { return state_.scales; }

  /// Of the kernels; 0 while there is none.
  [[nodiscard]] int rank() const { return state_.rank; }

  /// Whether a sweep runs along the axis, which tiles must then leave whole.
  [[nodiscard]] bool is_swept(int axis) const { return (state_.swept & with_axis(axis)) != 0; }
  [[nodiscard]] bool has_sweep() const { return state_.swept != 0; }

 private:
  /// How tasks use fields and symbols.
  struct Uses {
    std::set<int> read{};
    std::set<int> changed{};  ///< written by offset, or rotated
    std::set<int> loose{};    ///< read at places that do not move with the cell
    std::set<int> traces{};
    std::set<std::pair<int, int>> trace_components{};
    std::map<int, Index> spacings{};  ///< of their elements in the coordinates of tiles, where they move with the cell
    std::set<int> read_late{};        ///< by deferred kernels
    std::set<int> written_late{};
    /// The symbols that are reduced or set by deferred tasks, with words for the reduction that each waits for.
    std::map<const void*, std::string> late{};
    std::set<const void*> others{};  ///< the symbols that the other tasks read or set
  };

  struct State {
    Uses uses{};
    std::set<std::size_t> deferred{};
    std::map<std::size_t, Index> scales{};
    std::size_t links = 0;
    int rank = 0;
    Varies swept = 0;
  };

  std::optional<Refusal> add_links(const Task& task);
  std::optional<Refusal> add_loop(const LoopTask& loop);
  std::optional<Refusal> add_branch(const BranchTask& branch);
  std::optional<Refusal> note(const Task& task, Uses& own) const;
  std::optional<Refusal> note(const KernelTask& task, const Index& scale, Uses& own) const;
  std::optional<Refusal> note(std::vector<Symbol> symbols, const Body* body, Uses& own) const;
  [[nodiscard]] std::optional<Index> transfer_scale(const Task& task) const;
  [[nodiscard]] std::optional<Uses> uses_if_deferred(const Task& task) const;
  [[nodiscard]] std::optional<Refusal> clash_with(const Uses& own) const;

  const Plan* plan_;
  int least_rank_;
  bool is_host_driven_;
  Block tasks_;
  State state_;
};

}  // namespace weft::detail
