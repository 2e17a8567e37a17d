#pragma once

#include <string>

namespace weft::detail {

/// Why the planner does not do something, in the user's names, and what would change its mind.
struct Refusal {
  std::string reason;
  std::string remedy;

  [[nodiscard]] std::string text() const { return reason + "; " + remedy; }
};

}  // namespace weft::detail
