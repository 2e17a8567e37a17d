#pragma once

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "tools/weft/execute/job.hpp"

namespace weft::tool {

/// A kernel or a Program with its data. The REPL keeps that of a Program alive.
class Run {
 public:
  Run(const Request& request, const Source& source);

  [[nodiscard]] const Index& size() const { return job_->size(); }

  /// Takes the request's steps, writes its outputs and returns the report. Once the flag is set, if there is one, it
  /// stops between two steps, and writes nothing more.
  std::string advance(const Request& request, const volatile std::sig_atomic_t* interrupt = nullptr);

  // The rest is for Programs.

  /// If the text has changed, it goes on with the new one from the state that it has reached. Then it sets what the
  /// inputs of `changes` name.
  void follow(const Source& source, const Request& changes);

  /// The formula's value, or its range and sum over the cells.
  std::string describe(const std::string& formula);

 private:
  void rebuild(const Source& source, std::vector<std::string> old_inputs, const std::vector<std::string>& new_inputs);

  Request origin_;
  std::string text_;
  std::unique_ptr<Subject> subject_;
  std::unique_ptr<Job> job_;
};

}  // namespace weft::tool
