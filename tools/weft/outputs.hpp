// Which files the tool may replace.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tools/weft/request.hpp"

namespace weft::tool {

/// Throws, before any work is done, if an output of the command cannot be written, or would replace one of its inputs,
/// another of its outputs, or a file that is neither signed by Weft nor plainly such an output. A field may be saved
/// back to its own file, and so may a checkpoint.
void check_outputs(const Request& request);

/// The same for the REPL's `:save`, which may also replace the file that is being edited, and a saved text.
void check_text_output(const std::string& path, const std::string& edited);

/// The fields and the file of a --series.
std::pair<std::vector<std::string>, std::string> split_series(const std::string& setting);

/// As in `u_000100.png`.
std::string path_at_step(const std::string& path, std::int64_t step);

/// The header that `export` writes beside its output.
std::string header_beside(const std::string& output);

/// What `show` writes to its output: with a last line that tells a later command that Weft wrote it, where that is
/// needed.
std::string signed_for(const Request& request, std::string text);

}  // namespace weft::tool
