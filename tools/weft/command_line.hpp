#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/weft/request.hpp"
#include "weft/ir/core/error.hpp"

namespace weft::tool {

class UsageError : public Error {
 public:
  using Error::Error;
};

/// The REPL's commands are the shell's without the FILE.
enum class Caller : std::uint8_t { shell, repl };

/// Empty if the words asked for help or the version, which have then been printed.
std::optional<Request> parse_command(std::vector<std::string> words, Caller caller);

/// The commands, or with a command's name its flags.
std::vector<std::string> command_words(const std::string& command = {});

}  // namespace weft::tool
