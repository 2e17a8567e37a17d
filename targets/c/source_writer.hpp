#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

/// Collects indented lines of C-like source.
class SourceWriter {
 public:
  template <class... Parts>
  void line(fmt::format_string<Parts...> pattern, Parts&&... parts) {
    lines(fmt::format(pattern, std::forward<Parts>(parts)...));
  }

  /// A line that ends in an opening brace.
  template <class... Parts>
  void open(fmt::format_string<Parts...> pattern, Parts&&... parts) {
    lines(fmt::format(pattern, std::forward<Parts>(parts)...) + " {");
    ++depth_;
  }

  void open_scope();
  void open_else();
  void close(int braces = 1);

  /// Indents each line of `text`.
  void lines(std::string_view text);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  int depth_ = 0;
};

/// `prefix`, then as much of a user's name as is safe in an identifier. The prefix alone makes it unique.
std::string c_identifier(std::string_view prefix, std::string_view name);

}  // namespace weft::detail
