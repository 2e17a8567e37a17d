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

/// A kernel of a Program, or the kernel of a text.
struct Part {
  KernelFunction function;
  std::string label{};
  double cells = 1;  ///< that it computes in one step, for each cell of the grid
  Index size{};      ///< of the arrays that its code is shown for; empty: large ones
};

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

  /// The given size, or else one at which the arrays are well out of the caches.
  [[nodiscard]] Index size() const;

  /// The Program, or the kernel as a Program of one stage.
  [[nodiscard]] Program program() const;
  [[nodiscard]] detail::Plan plan(const Index& size) const;

  /// Throws what a Simulation would, but with the line that causes it.
  [[nodiscard]] Simulation simulation(const Index& size, const SimulationOptions& options) const;

  /// As they run, or with `as_written` before the planner has fused them.
  [[nodiscard]] std::vector<Part> parts(const Index& size, bool as_written = false) const;

 private:
  std::unique_ptr<detail::text::Document> document_;
  Script script_;
  Device device_;
  std::string size_;
};

/// The cells of the grid, or without one those of the largest field.
std::int64_t grid_cells(const detail::Plan& plan);

/// The name and the value in NAME=VALUE.
std::pair<std::string, std::string> split_setting(const std::string& setting, std::string_view expected);

/// As in `512 x 512`.
std::string size_text(const Index& size);

}  // namespace weft::tool
