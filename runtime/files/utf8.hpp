#pragma once

#include <bit>
#include <cstddef>
#include <string_view>

namespace weft::detail {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;  ///< 0 at the end, and where the text is not UTF-8
};

inline Character first_character(std::string_view text) {
  if (text.empty()) return {};
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = std::countl_one(lead);
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7F >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xC0) != 0x80) return {};
    code = code << 6 | (byte & 0x3F);
  }
  return code < 0x80 ? Character{} : Character{code, bytes};
}

}  // namespace weft::detail
