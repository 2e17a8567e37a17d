#pragma once

#include <fmt/format.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/weft/commands.hpp"
#include "tools/weft/subject/reports.hpp"
#include "weft/dsl/text/document.hpp"
#include "weft/ir/cost/machine.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/plan.hpp"
#include "weft/weft.hpp"

namespace weft::tool {

using detail::concat;
using detail::fail;
using detail::quote;

/// By InstructionSet.
inline constexpr std::array<std::string_view, 3> cpu_levels{"x86-64", "x86-64-v3", "x86-64-v4"};

DeviceReport describe(Device device);

/// Index lists and the fields beside them, with their rows.
using Lists = std::vector<std::pair<Field, Array>>;

inline bool has_rows(const Field& field) {
  return field.kind() == FieldKind::index_list || field.kind() == FieldKind::per_index;
}

/// The kernel or Program that a command is about, with the command line's options applied.
class Subject {
 public:
  /// `target` is what the command itself implies, if anything.
  Subject(const Request& request, const Source& source, std::optional<Target> target = {});

  [[nodiscard]] const Script& script() const { return script_; }
  [[nodiscard]] Device device() const { return device_; }

  /// Throws for a Program, which `command` cannot take.
  [[nodiscard]] const KernelFunction& kernel(std::string_view command) const;

  /// A formula from the command line, in the text's names.
  [[nodiscard]] detail::text::Value evaluate(const std::string& origin, const std::string& formula) const;

  /// The number of axes that `--size` gives: those of the fields without a fixed shape.
  [[nodiscard]] int rank() const;
  [[nodiscard]] std::optional<Index> given_size() const;

  /// The given size, or the REPL's, or else one at which the arrays are well out of the caches.
  [[nodiscard]] Index size() const;

  /// The GPU of --arch, or else this machine's, or else a usual one.
  [[nodiscard]] detail::GpuProperties card() const;

  /// The Program, or the kernel as a Program of one stage.
  [[nodiscard]] Program program() const;

  /// What it reads and writes. An error points at its line.
  [[nodiscard]] OffloadPlan uses() const;

  /// Adds the lists that are missing, as one row of zeros.
  [[nodiscard]] Lists with_all_lists(Lists lists) const;
  [[nodiscard]] detail::Plan plan(const Index& size, const Lists& lists = {}) const;

  /// Throws what a Simulation would, but with the line that causes it.
  [[nodiscard]] Simulation simulation(const Grid& grid, const SimulationOptions& options) const;

 private:
  std::unique_ptr<detail::text::Document> document_;
  Script script_;
  Device device_;
  std::string size_;
  Index usual_size_;
  std::string architecture_;
};

/// The kernel as a Program of one stage.
Program program_of(const KernelFunction& function);

/// Whether this machine has the device.
bool is_present(Device device);

/// The cells of the grid, or without one those of the largest field.
std::int64_t grid_cells(const detail::Plan& plan);

/// The name and the value in NAME=VALUE.
std::pair<std::string, std::string> split_setting(const std::string& setting, std::string_view expected);

/// A name of the user's that can neither end a comment nor drive a terminal.
std::string on_one_line(std::string text);

/// As in `512 x 512`.
std::string size_text(const Index& size);

}  // namespace weft::tool
