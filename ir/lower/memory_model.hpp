#pragma once

#include <string>
#include <vector>

#include "weft/ir/lower/index_guards.hpp"

namespace weft::detail {

/// What a read of a place gives, after the stores of earlier assignments; and what keeps indices inside their arrays.
class MemoryModel {
 public:
  MemoryModel(BodyBuilder& builder, bool checked);

  struct Located {
    int place;
    NodeId inside = no_node;  ///< whether the indices that depend on data were in range; those are clamped
  };

  /// The place with an i64 index for each dimension.
  int locate(int field, std::span<const NodeId> indices);
  Located locate_store(int field, std::span<const NodeId> indices);

  /// The place from which to load `meant` if its value may be discarded. A call then need not refuse an index that is
  /// out of range. Rows of neighbouring elements stay as they are, unless a condition tests that dimension's index.
  int clamp_discardable(int meant, std::span<const NodeId> indices, bool absolute, const std::vector<bool>& tested);

  /// An index into a table of `size` entries, clamped.
  NodeId table_index(const std::string& name, std::int64_t size, NodeId index);

  /// See `weft::detail::within`.
  NodeId index_within(NodeId index, NodeId lower, NodeId upper, const IndexRule& owner);

  /// The value of `place` in the field's own type, loaded from `source` if no earlier store gives it. Refuses a read
  /// whose meaning no group has settled.
  NodeId read(int place, int source);

  /// Later reads see the store, or are refused if it is `ambiguous`, until it is withdrawn.
  void publish(const Store& store, bool ambiguous);
  void withdraw_latest(int field) { published_[field].pop_back(); }

  /// Once the stores and reductions are complete, makes an error of each index out of range that they use.
  void add_checks() { guards_.finish(); }

 private:
  struct Published {
    Store store;
    bool ambiguous;
    NodeId merged = no_node;  ///< a conditional store's value, over what was there before
  };

  NodeId clamp_to_array(int field, int dimension, NodeId index);

  BodyBuilder& builder_;
  IndexGuards guards_;
  std::vector<std::vector<Published>> published_;
};

}  // namespace weft::detail
