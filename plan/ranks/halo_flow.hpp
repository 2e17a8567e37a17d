#pragma once

#include "weft/plan/ranks/halo_cells.hpp"
#include "weft/plan/ranks/round.hpp"

namespace weft::detail {

/// Follows, task by task, which cells of other owners each neighbour has, and collects the moves for those it lacks.
/// A neighbour follows itself in just the same way, so what this process sends is what that one expects.
class HaloFlow {
 public:
  HaloFlow(const Shares& shares, std::span<const int> neighbours);

  /// The process is about to read these cells.
  void need(int process, const Patch& patch);
  void need(int process, const KernelTask& task, const FieldAccess& access, const Box& elements);

  /// Whether the task is a periodic copy that has become moves, and so is not to run as a kernel.
  bool takes_as_moves(const KernelTask& task);

  /// The moves that have been collected. Only periodic copies wait among them from one task to the next.
  [[nodiscard]] bool is_under_way(int field) const { return round_.copies_within(field); }
  std::shared_ptr<const Exchange> take();
  void flush(Block& block) { append_exchange(take(), block); }

  /// Before and after a kernel.
  void note_rings(const KernelTask& task);
  void note_stores(const KernelTask& task);
  void forget(int field);
  void rotate(const RotateTask& task);
  void keep_only(const HaloCells& cells, int field) { fresh_.intersect(cells, field); }

  /// Where two branches meet.
  void join(const HaloFlow& other);

  /// What was needed before anything had been written to its array, and is fresh now.
  [[nodiscard]] HaloCells lasting() const;

 private:
  const Shares& shares_;
  std::span<const int> neighbours_;
  Round round_;
  HaloCells fresh_;
  HaloCells needed_first_;
  std::vector<std::optional<int>> first_owner_;  // the field that each one's array began with, until it is written
};

}  // namespace weft::detail
