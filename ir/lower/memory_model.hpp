#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {

/// What a read of a place gives, after the stores of earlier assignments; and what keeps indices inside their arrays.
class MemoryModel {
 public:
  MemoryModel(BodyBuilder& builder, bool checked);

  struct Located {
    int place;
    NodeId inside = no_node;  ///< whether the indices that depend on data were in range; those are clamped
  };

  /// The place with an i64 index for each dimension. `used` is the condition under which a stray index counts.
  Located locate(int field, std::span<const NodeId> indices, NodeId used = no_node);

  /// An index into a table of `size` entries, clamped.
  NodeId table_index(const std::string& name, std::int64_t size, NodeId index);

  /// The value, in the field's own type. Refuses a read whose meaning no group has settled.
  NodeId read(int place);

  /// Later reads see the store, or are refused if it is `ambiguous`, until it is withdrawn.
  void publish(const Store& store, bool ambiguous);
  void withdraw_latest(int field) { published_[field].pop_back(); }

  /// In checked mode, adds a reduction for each array that finds the first cell with a stray index.
  void add_checks();

 private:
  struct Published {
    Store store;
    bool ambiguous;
    NodeId merged = no_node;  ///< a conditional store's value, over what was there before
  };

  NodeId clamp(NodeId index, NodeId lower, NodeId upper, NodeId& inside);
  void watch(const std::string& name, NodeId inside, NodeId used);

  BodyBuilder& builder_;
  bool checked_;
  std::vector<std::vector<Published>> published_;
  std::map<std::string, NodeId> strays_;
};

}  // namespace weft::detail
