#pragma once

#include <memory>

#include "weft/ir/core/tag.hpp"

namespace weft {
namespace detail {
struct AssignmentNode;
}

/// What a kernel does in each cell: a store, a reduction, a `let`, or a group of them. Immutable; copies share it.
class [[nodiscard]] Assignment {
 public:
  explicit Assignment(detail::AssignmentNode node);

  Assignment(const Assignment&) = default;
  Assignment& operator=(const Assignment&) & = default;
  ~Assignment() = default;

  Assignment tagged(const Tag& tag) const;
  [[nodiscard]] const TagSet& tags() const;

  [[nodiscard]] const detail::AssignmentNode& node() const { return *node_; }

 private:
  std::shared_ptr<const detail::AssignmentNode> node_;
};

}  // namespace weft
