// What the parts of one exported kernel share. With K for the kernel's prefix, the source holds:
//
//   K_call, K_totals   the values that the loops need, and the reductions' running results
//   K_admit, K_plan    check the arrays, then find the cells, check them and fill a K_call
//   K_run              the loops
//   the entry          calls those three
#pragma once

#include <string>
#include <vector>

#include "weft/ir/kernel/kernel_function.hpp"
#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

class ExportUnit {
 public:
  /// `number` tells the kernels of one source apart.
  ExportUnit(const KernelFunction& function, int number);

  [[nodiscard]] const KernelFunction& function() const { return function_; }
  [[nodiscard]] const Body& body() const { return body_; }
  [[nodiscard]] std::string name(std::string_view part) const { return prefix_ + std::string(part); }
  [[nodiscard]] std::string field_name(int field) const;

  /// The status that stands for this message.
  int status(const std::string& message);
  [[nodiscard]] const std::vector<std::string>& messages() const { return messages_; }

  /// `const f64*` and the like.
  [[nodiscard]] std::string pointer_type(int field) const;
  [[nodiscard]] int dimensions(int field) const;

  /// Declares the variables that a CellPrinter uses, and `lower` and `upper`, from a K_call named `call`.
  void unpack(const Prelude& prelude, SourceWriter& out) const;

  void print_types(const ScalarPrinter& scalars, SourceWriter& out) const;

 private:
  KernelFunction function_;
  Body body_;
  std::string prefix_;
  std::vector<std::string> messages_;
};

/// Declares `begin<axis>` and `count<axis>` from `lower`, `upper` and the coordinates of the slower axes.
void print_axis_range(const Body& body, int axis, CellPrinter& cell, SourceWriter& out);

/// Opens a loop over the positions from `first` up to `last` of that range, and declares the coordinate.
void open_axis_loop(const Body& body, int axis, std::string_view first, std::string_view last, SourceWriter& out);

/// The helpers of the checks, in C that is also C++.
std::string_view export_support();

/// K_admit and K_plan.
void print_plan(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);

/// Each of these prints K_run, which leaves its results in `*totals`.
void print_cpu_run(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);
void print_gpu_run(ExportUnit& unit, SourceWriter& out);
void print_gpu_loops(const ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);

/// K_start and K_join, which make and merge a K_totals on the host.
void print_totals(const ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
