#pragma once

#include <string>
#include <string_view>

namespace weft::detail {

/// The text, with `%E9` and the like for each byte that XML cannot hold: control characters, and what is not UTF-8.
std::string in_xml_characters(std::string_view text);

/// That, and with its markup escaped, for an attribute or an element.
std::string xml_escaped(std::string_view text);

}  // namespace weft::detail
