#pragma once

#include <iosfwd>
#include <set>
#include <string>

namespace weft {

/// A label on an expression, a statement or a field. Tags never change a result.
struct Tag {
  std::string kind{};
  std::string value{};

  friend auto operator<=>(const Tag&, const Tag&) = default;
};

using TagSet = std::set<Tag>;

/// Prints as `kind=value`.
std::ostream& operator<<(std::ostream& out, const Tag& tag);

}  // namespace weft
