// Which files the tool may replace.
#pragma once

#include <string>

#include "tools/weft/request.hpp"

namespace weft::tool {

/// Throws, before any work is done, if an output of the command cannot be written, or would replace one of its inputs,
/// another of its outputs, or a source file that Weft did not write. A field may be saved back to its own file.
void check_outputs(const Request& request);

/// The same for the REPL's `:save`, which may also replace the file that is being edited, and a saved text.
void check_text_output(const std::string& path, const std::string& edited);

/// The header that `export` writes beside its output.
std::string header_beside(const std::string& output);

/// The text, with a last line that tells a later command that Weft wrote it, if the file will pass for a source file.
std::string signed_for(const std::string& path, std::string text);

}  // namespace weft::tool
