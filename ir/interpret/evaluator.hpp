#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// Evaluates a body's nodes for one cell at a time, in host memory.
class Evaluator {
 public:
  /// Returns whether to go on.
  using Visit = std::function<bool()>;

  /// Both must outlive the evaluator.
  Evaluator(const Body& body, const Invocation& invocation);

  /// Visits the cells in the kernel's order, and returns whether it got to the end. An axis that is neither `relevant`
  /// nor bounds another is visited at its first coordinate only, and those below `lowest_axis` are not entered.
  bool for_each_cell(const Visit& visit, Varies relevant = with_any_axis, int lowest_axis = 0);

  /// Visits each value of the bound indices that the roots depend on, with the roots evaluated. What lies outside
  /// those loops must have been evaluated.
  bool for_each_binding(std::span<const NodeId> roots, const Visit& visit);

  /// Evaluates these nodes, in order, for the current cell.
  void run(std::span<const NodeId> order);

  /// Evaluates one node and all that it needs.
  Scalar compute(NodeId id);

  Scalar operator[](NodeId id) const { return values_[id]; }
  [[nodiscard]] bool holds(NodeId condition) const { return condition == no_node || values_[condition].bits() != 0; }
  [[nodiscard]] std::int64_t index(const Subscript& subscript) const;
  [[nodiscard]] Index element(const Place& place) const;
  [[nodiscard]] const Index& cell() const { return cell_; }

  [[nodiscard]] Scalar load(const Place& place) const;
  void store(const Place& place, Scalar value) const;

 private:
  bool walk_axis(int axis, const Visit& visit, Varies relevant, int lowest_axis);
  bool walk_indices(std::span<const NodeId> indices, std::span<const NodeId> roots, const Visit& visit);
  Scalar value_of(NodeId id);
  Scalar reduce(NodeId id);

  const Body& body_;
  const Invocation& invocation_;
  Index cell_;
  std::vector<Scalar> values_;
  std::array<std::vector<NodeId>, limits::axes> range_orders_;
  std::unordered_map<NodeId, std::vector<NodeId>> loop_bodies_;
};

}  // namespace weft::detail
