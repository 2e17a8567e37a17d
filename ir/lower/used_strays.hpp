// A value that is computed from an index out of range is spoilt, and so is all that is computed from it. A `where`
// hands on only what spoils its condition and the side that it takes, and `a && b` is sound if a sound side is false.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/ir/kernel/body_builder.hpp"

namespace weft::detail {

/// An index that may be out of range.
struct Stray {
  int subject = 0;             ///< the caller's number for what it indexes
  bool known_at_call = false;  ///< neither data nor a condition has a say
  NodeId happens = no_node;
  NodeId origin = happens;  ///< before any condition was added

  friend auto operator<=>(const Stray&, const Stray&) = default;
};

struct StraySources {
  std::map<NodeId, Stray> nodes{};
  std::map<int, std::set<Stray>> places{};
  std::set<NodeId> range_tests{};  ///< conditions that are false only if they are spoilt
};

/// The strays that reach a store, a reduction or a slice, each with the conditions under which it does.
std::vector<Stray> used_strays(BodyBuilder& builder, const StraySources& sources);

}  // namespace weft::detail
