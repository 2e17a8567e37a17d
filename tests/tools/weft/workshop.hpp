// A scratch folder in which tests run the tool and compilers, as a user would from a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/paths.hpp"
#include "tests/support/kernels.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/process.hpp"

namespace weft::test {

using detail::concat;

/// The inputs of `elastic.weft`.
inline constexpr const char* elastic_medium = "buoyancy=1 lambda=1 mu=1 sponge_x=1 sponge_y=1 sponge_z=1";

class Workshop {
 public:
  /// The folder starts with `heat.weft`, `elastic.weft` and `ocean.weft`.
  Workshop();

  std::string operator/(std::string_view name) const { return folder_ / name; }
  void write(std::string_view name, std::string_view content) const { detail::write_file(folder_ / name, content); }
  [[nodiscard]] std::string read(std::string_view name) const { return detail::read_file(folder_ / name); }
  [[nodiscard]] bool has(std::string_view name) const;

  /// The command, made to run in the folder, with that as its home and with the tool on its path.
  [[nodiscard]] std::vector<std::string> within(const std::vector<std::string>& command) const;

  [[nodiscard]] detail::Outcome shell(const std::string& line, std::string_view input = {}) const;

  /// The standard output of a line that must succeed.
  [[nodiscard]] std::string output_of(const std::string& line, std::string_view input = {}) const;

  /// Whether the line fails by itself, prints nothing on standard output, and has the text in its message.
  [[nodiscard]] Verdict refuses(const std::string& line, const std::string& text) const;

 private:
  detail::ScratchFolder folder_;
};

Verdict has_part(const std::string& text, const std::string& part);

/// The first number under the key, from that place on.
double json_number(const std::string& json, const std::string& key, std::size_t from = 0);

/// Preconditions.
Verdict has_tool(boost::unit_test::test_unit_id /*test*/);
boost::unit_test::precondition needs_component(const std::string& name);
boost::unit_test::precondition needs_program(const std::string& name);

}  // namespace weft::test
