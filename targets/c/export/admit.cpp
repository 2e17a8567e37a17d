// K_admit: what check_buffers asks of the arrays.
#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/targets/c/export/unit.hpp"

namespace weft::detail {
namespace {

void print_array_check(ExportUnit& unit, int number, SourceWriter& out) {
  const FieldUse& use = unit.body().fields[number];
  const FieldOptions& options = use.field.options();
  const std::string name = unit.field_name(number);
  const std::string array = concat("arrays[", number, ']');
  const int rank = use.field.rank();

  out.line("if (!{}) return {};", array, unit.status("the array for " + name + " is a null pointer"));
  out.line("if ({}->dtype != {}) return {};", array, static_cast<int>(use.dtype) + 1,
           unit.status(concat("field ", name, " holds ", use.dtype, ", but its array has another 'dtype'")));

  std::string wrong = fmt::format("{}->dimensions != {}", array, unit.dimensions(number));
  for (int d = 0; d < options.shape.size(); ++d)
    wrong += fmt::format(" || {}->shape[{}] != {}", array, d, options.shape[d]);
  for (int d = rank; d < unit.dimensions(number); ++d) {
    wrong += fmt::format(" || {0}->shape[{1}] != {2} || {0}->ghost[{1}] || {0}->origin[{1}]", array, d,
                         options.components[d - rank]);
  }
  out.line("if ({}) return {};", wrong,
           unit.status(concat("field ", name, " needs ",
                              options.shape.empty() ? concat(rank, " axes") : concat("the shape ", options.shape),
                              options.components.empty() ? " and no components"
                                                         : concat(", then the components ", options.components,
                                                                  " with no ghosts or origin"))));

  const DType index_type = unit.function().config().index_dtype;
  out.line("if (!weft_describe({}, {}, {}, &b[{}])) return {};", array, size_of(use.dtype),
           index_type == i32 ? "INT32_MAX" : "WEFT_FAR", number,
           unit.status(
               concat("the array for ", name, " has a negative size, or is too large for ", index_type, " indices")));
  out.line("if (!b[{0}].empty && (!b[{0}].data || (uintptr_t)b[{0}].data % {1} != 0)) return {2};", number,
           size_of(use.dtype), unit.status("the 'data' for " + name + " is null, or not aligned to its elements"));
}

}  // namespace

void print_admit(ExportUnit& unit, SourceWriter& out) {
  const std::vector<FieldUse>& fields = unit.body().fields;
  out.open("static int {}(const weft_array* const* arrays, weft_buffer* b)", unit.name("admit"));
  for (int number = 0; number < std::ssize(fields); ++number) print_array_check(unit, number, out);
  for (int number = 0; number < std::ssize(fields); ++number) {
    if (!fields[number].written) continue;
    const std::string written = "field " + unit.field_name(number) + " is written, but its array ";
    out.line("if (weft_overlaps_itself(&b[{}])) return {};", number,
             unit.status(written + "has strides by which elements share an address"));
    out.line("for (int i = 0; i < {0}; ++i) if (i != {1} && weft_overlap(&b[{1}], &b[i])) return {2};", fields.size(),
             number, unit.status(written + "overlaps another argument; pass separate arrays"));
  }
  out.line("return 0;");
  out.close();
}

}  // namespace weft::detail
