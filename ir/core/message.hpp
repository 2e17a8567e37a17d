// Building error messages.
#pragma once

#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "weft/ir/core/error.hpp"

namespace weft::detail {

/// The parts, streamed one after another whatever the program's locale.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return std::move(out).str();
}

inline std::string quote(std::string_view name) { return "'" + std::string(name) + "'"; }

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace weft::detail
