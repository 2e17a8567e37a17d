#include "tools/weft/execute/progress_line.hpp"

#include <unistd.h>

#include <iostream>
#include <string>

#include "tools/weft/modules/modules.hpp"

namespace weft::tool {
namespace {

constexpr const char* wipe_line = "\r\x1b[K";

}  // namespace

ProgressLine::ProgressLine(bool is_wanted, const volatile std::sig_atomic_t* interrupt)
    : is_wanted_(is_wanted), on_terminal_(isatty(STDERR_FILENO) != 0 && !is_shared()), interrupt_(interrupt) {
  stream_.exceptions(std::ios::badbit);
}

ProgressLine::~ProgressLine() {
  if (has_line_) std::cerr << (is_wanted_ ? "\n" : wipe_line);
}

std::ostream* ProgressLine::stream() {
  return is_wanted_ || on_terminal_ || interrupt_ != nullptr ? &stream_ : nullptr;
}

int ProgressLine::sync() {
  const std::string line = str().substr(0, str().find('\n'));
  str({});
  if (interrupt_ != nullptr && *interrupt_ != 0) throw Interrupted{};
  if (on_terminal_) {
    std::cerr << wipe_line << line;
    has_line_ = true;
  } else if (is_wanted_) {
    std::cerr << line + '\n';
  }
  return 0;
}

}  // namespace weft::tool
