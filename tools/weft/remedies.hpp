#pragma once

#include <string>

namespace weft::tool {

/// The library words its advice for C++. This puts the tool's flags and the text's options in its place.
std::string in_the_tools_words(std::string message);

}  // namespace weft::tool
