#pragma once

#include <string>

namespace weft::detail::text {

// The library words its advice for C++. These put in its place what the user of a text can do.

std::string in_the_tools_words(std::string message);
std::string in_the_bindings_words(std::string message);

}  // namespace weft::detail::text
