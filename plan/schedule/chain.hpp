#pragma once

#include <map>
#include <set>
#include <string>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Tasks in a row whose dependences are all known offsets, so that their cells can run in another order.
class Chain {
 public:
  explicit Chain(const Plan& plan, int least_rank = 2) : plan_(plan), least_rank_(least_rank) {}

  /// Takes the task, or else says why it cannot.
  std::string add(const Task& task);

  /// Why the chain cannot follow itself within one pass, if it cannot.
  [[nodiscard]] std::string obstacle_to_repeating() const;

  [[nodiscard]] const Block& tasks() const { return tasks_; }

  /// Of the kernels; 0 while there is none.
  [[nodiscard]] int rank() const { return rank_; }

  /// Whether a sweep runs along the axis, which tiles must then leave whole.
  [[nodiscard]] bool is_swept(int axis) const { return (swept_ & with_axis(axis)) != 0; }

 private:
  /// How the tasks use fields and symbols.
  struct Uses {
    std::set<int> changed{};  ///< written by offset, or rotated
    std::set<int> loose{};    ///< read at places that do not move with the cell
    std::multiset<int> traces{};
    std::set<const void*> reduced{};
    std::set<const void*> others{};  ///< the symbols that are read, or set by scalar tasks
  };

  std::string note_kernel(const KernelTask& task, Uses& uses) const;

  const Plan& plan_;
  int least_rank_;
  Block tasks_;
  Uses uses_;
  int rank_ = 0;
  Varies swept_ = 0;
};

/// How many tasks use each field.
std::map<int, int> count_users(const Block& block);

/// The temporaries that no task outside the block uses, given the users in the whole step.
std::vector<int> own_temporaries(const Plan& plan, const Block& block, const std::map<int, int>& all_users);

}  // namespace weft::detail
