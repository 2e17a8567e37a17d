#pragma once

#include <string>
#include <variant>

namespace weft::detail {

/// Why the planner does not do something, in the user's names, and what would change its mind.
struct Refusal {
  std::string reason;
  std::string remedy;
  /// Whether it follows from the sizes, the given arrays or the ranks, and not from the Program alone.
  bool depends_on_grid = false;

  [[nodiscard]] std::string text() const { return reason + "; " + remedy; }
};

template <class T>
using OrRefusal = std::variant<T, Refusal>;

}  // namespace weft::detail
