#include "weft/runtime/files/xml.hpp"

#include <fmt/format.h>

#include <array>

#include "weft/runtime/files/utf8.hpp"

namespace weft::detail {
namespace {

bool is_xml_character(const Character& character) {
  // By the number of bytes. A longer spelling than a character needs is not UTF-8.
  constexpr std::array<char32_t, 5> least{1, ' ', 0x80, 0x800, 0x10000};
  const char32_t code = character.code;
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least.at(character.bytes) && code <= 0x10FFFF && !is_surrogate && code != 0xFFFE && code != 0xFFFF;
}

}  // namespace

std::string in_xml_characters(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    const bool stays = is_xml_character(character);
    result += stays ? std::string(text.substr(0, character.bytes))
                    : fmt::format("%{:02X}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(stays ? character.bytes : 1);
  }
  return result;
}

std::string xml_escaped(std::string_view text) {
  std::string result;
  for (const char letter : in_xml_characters(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

}  // namespace weft::detail
