#pragma once

#include <set>
#include <vector>

#include "weft/plan/ranks/exchange.hpp"
#include "weft/plan/ranks/shares.hpp"

namespace weft::detail {

/// Collects the moves of one Exchange. It is told those of all processes, and keeps those that concern one.
class Round {
 public:
  Round(const Shares& shares, int process) : shares_(&shares), process_(process) {}

  [[nodiscard]] bool empty() const { return fields_.empty(); }
  [[nodiscard]] bool touches(int field) const { return fields_.contains(field); }

  void add(int sender, int receiver, const Move& move);

  /// Gives the receiver's patch the values that its owners have `shift` further on, after the copies so far.
  void fetch(int receiver, const Move& move);

  /// A move within the whole field, whoever holds its ends. Later fetches go straight to its source, so that the
  /// corners of periodic grids need no second message.
  void copy(const Move& move);

  /// Leaves the round empty. `what` is the start of the label.
  Exchange take(const std::string& what);

 private:
  void fetch(int receiver, const Move& move, std::size_t copies);

  const Shares* shares_;
  int process_;
  Exchange exchange_;
  std::vector<Move> copies_;
  std::set<int> fields_;
};

/// Appends the sending and the receiving, unless the process has no part in them.
void append_exchange(const std::shared_ptr<const Exchange>& exchange, Block& block);

}  // namespace weft::detail
