#include "weft/targets/c/export/unit.hpp"

#include <algorithm>
#include <utility>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body_builder.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {

ExportUnit::ExportUnit(const KernelFunction& function, int number)
    : function_(function), body_(function.body()), prefix_(concat("weft_k", number, '_')) {
  // The kernels of a source share a prelude, which knows tables by their names.
  for (ConstantTable& table : body_.tables) table.name = concat(number, '_', table.name);
  // The function must return what its checks find, so it gathers that as it does a result.
  BodyBuilder builder(body_);
  for (const Check& check : std::exchange(body_.checks, {})) {
    const NodeId report = builder.select(check.strays, check.report, builder.integer(no_report));
    body_.reductions.push_back({.combine = Combine::min, .value = report, .result_type = i64});
  }
}

std::string ExportUnit::field_name(int field) const { return quote(body_.fields[field].field.name()); }

int ExportUnit::status(const std::string& message) {
  const auto position = static_cast<int>(std::ranges::find(messages_, message) - messages_.begin());
  if (position == std::ssize(messages_)) messages_.push_back(message);
  return position + 1;
}

std::string ExportUnit::pointer_type(int field) const {
  const FieldUse& use = body_.fields[field];
  return concat(use.written ? "" : "const ", Prelude::element_type(use.dtype), '*');
}

int ExportUnit::dimensions(int field) const {
  const Field& described = body_.fields[field].field;
  return described.rank() + described.options().components.size();
}

void ExportUnit::print_types(const ScalarPrinter& scalars, SourceWriter& out) const {
  const Prelude& prelude = scalars.prelude();
  out.open("typedef struct");
  out.line("i64 lower[{0}], upper[{0}];", limits::axes);
  for (int field = 0; field < std::ssize(body_.fields); ++field) {
    std::string words = base_name(field);
    for (int d = 0; d < dimensions(field); ++d) words += ", " + stride_name(field, d);
    out.line("{} {}; u64 {};", pointer_type(field), pointer_name(body_, field), words);
  }
  for (int input = 0; input < std::ssize(body_.inputs); ++input) {
    out.line("{} {};", prelude.value_type(body_.inputs[input].type), input_name(body_, input));
  }
  out.close();
  out.line("{};", name("call"));
  out.open("typedef struct");
  for (int i = 0; i < std::ssize(body_.reductions); ++i) {
    out.line("{} {};", TotalPrinter(body_, body_.reductions[i], scalars).type(), total_name(i));
  }
  if (body_.reductions.empty()) out.line("char none;");
  out.close();
  out.line("{};", name("totals"));
}

void ExportUnit::unpack(const Prelude& prelude, SourceWriter& out) const {
  out.line("const i64 *const lower = call.lower, *const upper = call.upper;");
  for (int field = 0; field < std::ssize(body_.fields); ++field) {
    std::string words = fmt::format("{0} = call.{0}", base_name(field));
    for (int d = 0; d < dimensions(field); ++d) words += fmt::format(", {0} = call.{0}", stride_name(field, d));
    out.line("{0} const {1} = call.{1};", pointer_type(field), pointer_name(body_, field));
    out.line("const u64 {};", words);
  }
  for (int input = 0; input < std::ssize(body_.inputs); ++input) {
    out.line("const {0} {1} = call.{1};", prelude.value_type(body_.inputs[input].type), input_name(body_, input));
  }
}

void print_axis_range(const Body& body, int axis, CellPrinter& cell, SourceWriter& out) {
  const auto [start, stop, step] = body.ranges[axis];
  if (body.range_varies(axis) == 0) {
    out.line("const i64 begin{0} = lower[{0}], end{0} = upper[{0}];", axis);
  } else {
    cell.evaluate(std::array{start, stop});
    out.line("const i64 begin{0} = {1} + (lower[{0}] > {1} ? (lower[{0}] - {1} + {2} - 1) / {2} * {2} : 0);", axis,
             cell.value(start), step);
    out.line("const i64 end{0} = upper[{0}] < {1} ? upper[{0}] : {1};", axis, cell.value(stop));
  }
  out.line("const i64 count{0} = end{0} > begin{0} ? {1} : 0;", axis,
           step == 1 ? fmt::format("end{0} - begin{0}", axis)
                     : fmt::format("(end{0} - begin{0} - 1) / {1} + 1", axis, step));
}

void open_axis_loop(const Body& body, int axis, std::string_view first, std::string_view last, SourceWriter& out) {
  const std::int64_t step = body.ranges[axis].step;
  out.open("for (i64 n{0} = {1}; n{0} < {2}; ++n{0})", axis, first, last);
  out.line("const i64 c{0} = begin{0} + {1}{2};", axis,
           body.backward && body.is_ordered(axis) ? fmt::format("(count{0} - 1 - n{0})", axis) : concat('n', axis),
           step == 1 ? "" : concat(" * ", step));
}

}  // namespace weft::detail
