// Keeps indices inside their ranges, and finds where one that was not has a say in what the kernel stores.
//
//   y = where(i >= 0, x.at(i), 0)     becomes     k = min(max(i, x.lower), x.upper - 1)
//                                                 y = where(i >= 0, x[k], 0)
//                                                 check i >= 0 && k != i
#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/ir/call/intervals.hpp"
#include "weft/ir/formula/expr_node.hpp"
#include "weft/ir/kernel/body_builder.hpp"
#include "weft/ir/lower/used_strays.hpp"

namespace weft::detail {

class IndexGuards {
 public:
  IndexGuards(BodyBuilder& builder, bool checked) : builder_(builder), checked_(checked), intervals_(builder.body()) {}

  /// The i64 nodes `lower` up to `upper`.
  struct Range {
    NodeId lower;
    NodeId upper;
    IndexRule owner;
    std::string requirement;  ///< completes "expected that"
  };

  /// Whether every call has the index from `lower` up to `upper`.
  bool always_lies(NodeId index, std::int64_t lower, std::int64_t upper);

  /// The nearest index within the range.
  NodeId clamped(NodeId index, const Range& range);

  /// The index as it is. Its linear form loses the guard, so call `note_place` for a place that is made of it.
  NodeId watched(NodeId index, const Range& range);
  void note_place(int place, std::span<const NodeId> indices);

  /// The condition that `clamped` has changed none of the data that the indices are made of, or `no_node`.
  NodeId all_inside(std::span<const NodeId> indices);

  /// Whether the index is made of a result of `watched` that is no plain number.
  [[nodiscard]] bool is_watched(NodeId index) const;

  /// Adds the check and the requirements, once the stores and reductions are complete.
  void finish();

 private:
  struct Guard {
    NodeId inside = no_node;  ///< for an index from data
    NodeId possible = no_node;
  };
  struct Subject {
    IndexRule owner;
    std::string requirement;
    bool from_data;

    friend bool operator==(const Subject&, const Subject&) = default;
  };

  [[nodiscard]] bool is_from_data(NodeId index) const;
  bool needs_no_guard(NodeId index, const Range& range);
  int subject_of(NodeId index, const Range& range);
  NodeId add_guard(NodeId result, NodeId index, const Range& range, int subject);
  NodeId may_leave(NodeId index, const Range& range);
  [[nodiscard]] std::vector<NodeId> guards_in(std::span<const NodeId> indices) const;
  static Complaint complaint_about(const Subject& subject);
  void add_check(const std::map<int, NodeId>& by_subject);

  BodyBuilder& builder_;
  bool checked_;
  StaticIntervals intervals_;
  std::vector<Subject> subjects_;
  std::map<NodeId, Guard> guards_;           ///< by the node that stands for the index
  std::map<std::array<int, 3>, int> marks_;  ///< of watched indices, by subject and range
  StraySources sources_;
};

}  // namespace weft::detail
