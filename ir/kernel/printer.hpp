#pragma once

#include <string>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// A place for a message, as in `u(1, 0)[2]`. Parts that are computed at run time are shown as `?`.
std::string describe(const Body& body, const Place& place);

/// A name with quotes around it, unless it is a plain identifier.
std::string printed_name(const std::string& name);

}  // namespace weft::detail
