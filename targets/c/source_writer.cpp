#include "weft/targets/c/source_writer.hpp"

#include <algorithm>

namespace weft::detail {

void SourceWriter::open_scope() {
  lines("{");
  ++depth_;
}

void SourceWriter::open_else() {
  --depth_;
  open("}} else");
}

void SourceWriter::close(int braces) {
  for (; braces > 0; --braces) {
    --depth_;
    lines("}");
  }
}

void SourceWriter::lines(std::string_view text) {
  do {
    const std::size_t end = std::min(text.find('\n'), text.size());
    if (end > 0) text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text.substr(0, end));
    text_ += '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  } while (!text.empty());
}

std::string c_identifier(std::string_view prefix, std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string result = std::string(prefix) + '_';
  for (const char c : name.substr(0, longest)) {
    const bool safe = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (safe || result.back() != '_') result += safe ? c : '_';
  }
  return result;
}

}  // namespace weft::detail
