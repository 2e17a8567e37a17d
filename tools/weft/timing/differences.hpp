#pragma once

#include <cstddef>
#include <string>

namespace weft::tool {

/// The lines that differ, after `-` and `+`, with a few around them. Empty if none does.
std::string difference(const std::string& before, const std::string& after);

/// The same in two columns, which together take that many characters. `|`, `<` and `>` mark the lines that differ.
std::string side_by_side(const std::string& before, const std::string& after, std::size_t width);

}  // namespace weft::tool
