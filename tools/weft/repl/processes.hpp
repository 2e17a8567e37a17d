// The REPL's commands run in processes of their own, so Ctrl-C can stop them at any point, and nothing that they do can
// harm the REPL.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/weft/commands.hpp"

namespace weft::tool {

void in_child_process(const std::function<void()>& command);

/// A process that holds the Simulation of a `:run`. Ctrl-C stops it between two steps, and a second one ends it.
class LiveSimulation {
 public:
  /// Carries out the `run`. Null if that has failed, which it has then said.
  static std::unique_ptr<LiveSimulation> start(const Request& request, const Source& source);

  LiveSimulation(const LiveSimulation&) = delete;
  LiveSimulation& operator=(const LiveSimulation&) = delete;
  ~LiveSimulation();

  [[nodiscard]] const Index& size() const { return size_; }
  [[nodiscard]] bool is_alive() const { return process_ > 0; }

  /// `text` is the REPL's, which may have changed, and `file` where that came from.
  void step(const std::string& text, const std::string& file, const std::vector<std::string>& words);
  void describe(const std::string& text, const std::string& formula);

 private:
  LiveSimulation(pid_t process, int socket) : process_(process), socket_(socket) {}

  void await_answer();

  pid_t process_;
  int socket_;
  Index size_;
};

}  // namespace weft::tool
