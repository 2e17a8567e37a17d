#pragma once

#include <map>
#include <unordered_map>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// Adds nodes to a body. Equal nodes are one, and constants fold.
class BodyBuilder {
 public:
  /// The body must outlive the builder, and gain nodes and places through it alone.
  explicit BodyBuilder(Body& body);

  [[nodiscard]] Body& body() const { return body_; }
  [[nodiscard]] DType type_of(NodeId id) const { return body_[id].type; }
  [[nodiscard]] std::optional<Scalar> constant_value(NodeId id) const;

  NodeId constant(Scalar value);
  NodeId integer(std::int64_t value) { return constant(value); }
  NodeId input(int position);
  NodeId bound(Input::Kind kind, int axis, int field = 0);
  /// The lower and upper bound of a field along one of its axes or component axes, ghosts included.
  std::array<NodeId, 2> array_bounds(int field, int dimension);
  NodeId coord(int axis);
  NodeId bound_index(int level, NodeId begin, NodeId end);
  NodeId load(int place);
  NodeId lookup(int table, NodeId index);
  NodeId reduce(Combine combine, NodeId index, NodeId value);
  NodeId cast(DType type, NodeId value);
  NodeId select(NodeId condition, NodeId if_true, NodeId if_false);

  /// An operation outside OpKind::special.
  NodeId apply(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);

  /// Both conditions, either of which may be `no_node` for "always".
  NodeId both(NodeId a, NodeId b);

  /// Either condition. Here `no_node` stands for "never".
  NodeId either(NodeId a, NodeId b);

  /// An operation that is not simplified, and is one node only with those of the same `mark`, which is positive.
  NodeId marked(Op op, NodeId a, NodeId b, int mark);

  /// A node like `node`, whose operands have been replaced. Not for loads.
  NodeId rebuild(const Node& node);

  int place(Place place);

  /// Makes `earlier` do the work of itself followed by `later`, a store to the same place.
  void overwrite(Store& earlier, const Store& later);

 private:
  struct NodeHash {
    std::size_t operator()(const Node& node) const;
  };

  NodeId intern(Node node);
  std::optional<NodeId> simplify_integers(Op op, NodeId a, NodeId b);
  std::optional<NodeId> simplify_floats(Op op, NodeId a, NodeId b, NodeId c);
  [[nodiscard]] bool equals(NodeId id, double value) const;

  Body& body_;
  std::unordered_map<Node, NodeId, NodeHash> nodes_;
  std::map<Place, int> places_;
};

}  // namespace weft::detail
