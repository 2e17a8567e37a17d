// The first half of the legality check, which holds for tiles of any shape in any memory. lay_out.hpp has the second.
#pragma once

#include <set>
#include <span>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

/// Tasks in a row whose dependences are all known offsets, so that their cells can run in another order.
class Chain {
 public:
  explicit Chain(const Plan& plan) : plan_(&plan) {}

  /// Takes the task, or else says why it cannot.
  std::optional<Refusal> add(const Task& task);

  /// Why the chain cannot follow itself within one time block, if it cannot.
  [[nodiscard]] std::optional<Refusal> refusal_to_repeat() const;

  [[nodiscard]] const Block& tasks() const { return tasks_; }

  /// Of the kernels; 0 while there is none.
  [[nodiscard]] int rank() const { return rank_; }

  /// Whether a sweep runs along the axis, which tiles must then leave whole.
  [[nodiscard]] bool is_swept(int axis) const { return (swept_ & with_axis(axis)) != 0; }
  [[nodiscard]] bool has_sweep() const { return swept_ != 0; }

 private:
  /// How tasks use fields and symbols.
  struct Uses {
    std::set<int> read{};
    std::set<int> changed{};  ///< written by offset, or rotated
    std::set<int> loose{};    ///< read at places that do not move with the cell
    std::set<int> traces{};
    std::set<const void*> reduced{};
    std::set<const void*> others{};  ///< the symbols that are read, or set by scalar tasks
  };

  std::optional<Refusal> note(const KernelTask& task, Uses& own) const;
  std::optional<Refusal> note(const KernelFunction& function, const Symbol* result, Uses& own) const;
  [[nodiscard]] std::optional<Refusal> clash_with(const Uses& own) const;

  const Plan* plan_;
  Block tasks_;
  Uses uses_;
  int rank_ = 0;
  Varies swept_ = 0;
};

}  // namespace weft::detail
