#pragma once

namespace weft::tool {

/// Reads lines until `:quit` or the end of the input.
void run_repl();

}  // namespace weft::tool
