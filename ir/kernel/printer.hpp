#pragma once

#include <string>
#include <string_view>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// A place for a message, as in `u(1, 0)[2]`. Parts that are computed at run time are shown as `?`.
std::string describe(const Body& body, const Place& place);

/// A name with quotes around it, unless it is a plain identifier.
std::string printed_name(const std::string& name);

/// A comment for the end of a line, which no tag's text can break out of. Empty if there are no tags.
std::string tag_comment(const TagSet& tags, std::string_view opening = "  # ");

}  // namespace weft::detail
