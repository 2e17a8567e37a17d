#pragma once

#include <csignal>
#include <ostream>
#include <sstream>

namespace weft::tool {

struct Interrupted {};

/// Takes a run's lines of progress. On a terminal they replace each other, and the last is wiped out. Elsewhere they
/// are printed only if they are wanted. The run stops for them between two steps, so they also carry a Ctrl-C to it.
class ProgressLine : std::stringbuf {
 public:
  /// Once the flag is set, if there is one, the next line throws `Interrupted`.
  ProgressLine(bool is_wanted, const volatile std::sig_atomic_t* interrupt);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override;

  /// For `RunOptions::progress`. Null if nobody would see it.
  [[nodiscard]] std::ostream* stream();

 private:
  int sync() override;

  bool is_wanted_;
  bool on_terminal_;
  bool has_line_ = false;
  const volatile std::sig_atomic_t* interrupt_;
  std::ostream stream_{this};
};

}  // namespace weft::tool
