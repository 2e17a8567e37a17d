#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/dsl/text/source.hpp"

namespace weft::tool {

/// The text that a REPL has been given so far. It is always free of errors.
class Draft {
 public:
  /// Adds the lines. One that declares or assigns the same thing as an earlier line takes its place, and the earlier
  /// lines are returned. One that starts with an operator goes on from the last. On an error nothing changes.
  std::vector<std::string> add(const std::string& lines);

  void replace_all(const detail::text::Source& source);
  void undo();

  [[nodiscard]] const std::string& text() const { return current_.text; }

  [[nodiscard]] bool is_program() const { return current_.is_program; }

  struct Formula {
    std::string text;
    bool has_value = false;  ///< it is one formula, which a Simulation could compute
  };

  /// The lines written out, if they are a bare formula or a list of those.
  [[nodiscard]] std::optional<Formula> as_formula(const std::string& lines) const;

  /// The text with its format's version.
  [[nodiscard]] std::string file_content() const;

  /// Its own names and the language's.
  [[nodiscard]] const std::vector<std::string>& names() const { return current_.names; }

 private:
  struct Version {
    std::string text;
    std::vector<std::string> names;
    bool is_program = false;
    bool states_version = false;
    std::size_t typed_end = 0;  ///< where the lines that came last end
  };

  static Version checked(const detail::text::Source& source, std::size_t typed_end);
  void advance(Version next);

  Version current_ = checked({}, 0);
  std::vector<Version> earlier_;
};

}  // namespace weft::tool
