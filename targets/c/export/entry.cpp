#include "weft/targets/c/export/entry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {
namespace {

struct EntryParameter {
  enum class Kind : std::uint8_t { field, symbol, result };
  Kind kind;
  std::string name;
  int index;  ///< among the body's fields, inputs or reductions
  DType type;

  friend auto operator<=>(const EntryParameter&, const EntryParameter&) = default;
};

/// Sorted by name, so that rearranging a formula cannot swap two of a caller's arguments.
std::vector<EntryParameter> entry_parameters(const Body& body) {
  using Kind = EntryParameter::Kind;
  std::vector<EntryParameter> result;
  result.reserve(body.fields.size());
  for (int i = 0; i < std::ssize(body.fields); ++i) {
    result.push_back({Kind::field, body.fields[i].field.name(), i, body.fields[i].dtype});
  }
  for (int i = 0; i < std::ssize(body.inputs); ++i) {
    if (const auto& symbol = body.inputs[i].symbol)
      result.push_back({Kind::symbol, symbol->name(), i, body.inputs[i].type});
  }
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const Reduction& reduction = body.reductions[i];
    if (reduction.symbol) result.push_back({Kind::result, reduction.symbol->name(), i, reduction.result_type});
  }
  std::ranges::sort(result);
  return result;
}

std::string declared_type(const EntryParameter& parameter) {
  if (parameter.kind == EntryParameter::Kind::field) return "const weft_array*";
  const DType type = parameter.type;
  const std::string scalar = type == boolean ? "bool"
                             : is_float(type)
                                 ? (type == f64 ? "double" : "float")
                                 : concat(is_signed_integer(type) ? "int" : "uint", 8 * size_of(type), "_t");
  return parameter.kind == EntryParameter::Kind::result ? scalar + "*" : scalar;
}

std::string argument_name(const EntryParameter& parameter) {
  const std::array kinds{"field", "symbol", "result"};
  return c_identifier(concat(kinds.at(static_cast<int>(parameter.kind)), parameter.index), parameter.name);
}

std::string comment_text(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == '\\' || c == '?'; }, '_');
  for (std::size_t i = 1; i < text.size(); ++i) {
    if ((text[i - 1] == '*' && text[i] == '/') || (text[i - 1] == '/' && text[i] == '*')) text[i] = '_';
  }
  return text;
}

std::string string_literal(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool plain = c >= ' ' && c < 0x7F && c != '"' && c != '\\' && c != '?';
    result += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return result + '"';
}

/// In the header the parameters have the user's names, as comments, since those may be keywords or macros.
std::string entry_signature(const ExportUnit& unit, bool for_header) {
  std::vector<std::string> parameters;
  for (const EntryParameter& parameter : entry_parameters(unit.body())) {
    parameters.push_back(concat(declared_type(parameter), ' ',
                                for_header ? "/* " + comment_text(parameter.name) + " */" : argument_name(parameter)));
  }
  parameters.emplace_back(for_header ? "const weft_box* /* where to run, or NULL */" : "const weft_box* box");
  if (unit.function().target() != Target::Cpu) {
    parameters.emplace_back(for_header ? "void* /* a stream, or NULL to wait */" : "void* stream");
  }
  return fmt::format("int {}(\n    {})", unit.function().name(), fmt::join(parameters, ",\n    "));
}

/// The value in `type`, as C computes with it.
std::string rounded_to(const ScalarPrinter& scalars, std::string text, DType from, DType type) {
  for (const DType to : {type, loaded_type(type)}) {
    if (to != from) text = "(" + scalars.operation(Op::cast, to, std::array{COperand{text, from}}) + ")";
    from = to;
  }
  return text;
}

void print_checks_and_run(ExportUnit& unit, SourceWriter& out) {
  const Body& body = unit.body();
  const Target target = unit.function().target();
  const std::string stream = target == Target::Cpu ? "" : concat(", (", target, "Stream_t)stream");
  const std::vector<bool> listed = structural_fields(body);
  out.line("int status = {}(arrays, b);", unit.name("admit"));
  out.line("if (status) return status;");
  out.line("void *host[{0}] = {{NULL}}, *owned[{0}] = {{NULL}};", body.fields.size() + 1);
  for (int field = 0; field < std::ssize(body.fields); ++field) {
    if (!listed[field]) continue;
    if (target == Target::Cpu) {
      out.line("host[{0}] = b[{0}].data;", field);
    } else {
      out.line("if (!weft_fetch(&b[{0}], &host[{0}], &owned[{0}]{1})) status = {2};", field, stream,
               unit.status("the array for " + unit.field_name(field) + " could not be copied from the GPU"));
    }
  }
  out.line("if (!status) status = {}(b, host, box, &owned[{}], &call);", unit.name("plan"), body.fields.size());
  out.line("for (int i = 0; i <= {}; ++i) free(owned[i]);", body.fields.size());
  out.line("if (!status) status = {}(call, &totals{});", unit.name("run"), stream);
  out.line("if (status > 0) return status;");
}

/// The status says which array it was, and the thread keeps the words that name the cell.
void print_report(ExportUnit& unit, const std::string& report, SourceWriter& out) {
  const Body& body = unit.body();
  out.open("if ({} != INT64_MAX)", report);
  out.line("i64 rest = {} / {};\n(void)rest;", report, body.complaints.size());
  std::string numbers;
  std::string arguments;
  for (int axis = 0; axis < body.rank; ++axis) {
    out.line("const i64 c{0} = call.lower[{0}] + rest % (call.upper[{0}] - call.lower[{0}]);", axis);
    out.line("rest /= call.upper[{0}] - call.lower[{0}];", axis);
    numbers += axis == 0 ? "%lld" : ", %lld";
    arguments += concat(", c", axis);
  }
  const std::string place = body.index_list ? " in row " + numbers : body.rank == 0 ? "" : " in cell (" + numbers + ")";
  for (std::size_t number = 0; number < body.complaints.size(); ++number) {
    const auto& [what, advice] = body.complaints[number];
    out.open("if ({} % {} == {})", report, body.complaints.size(), number);
    out.line("snprintf({0}, sizeof {0}, \"%s{1}%s\", {2}{3}, {4});", unit.name("words"), place, string_literal(what),
             arguments, string_literal(body.index_list ? " of " + unit.field_name(*body.index_list) + advice : advice));
    out.line("return {} = {};", unit.name("reported"), unit.status(what + advice));
    out.close();
  }
  out.close();
}

void declare_last_report(const ExportUnit& unit, SourceWriter& out) {
  constexpr std::size_t room_for_cell = 32 + 24 * limits::axes;
  std::size_t longest = 0;
  for (const auto& [what, advice] : unit.body().complaints) longest = std::max(longest, what.size() + advice.size());
  if (unit.body().index_list) longest += unit.field_name(*unit.body().index_list).size();
  out.lines(
      "#ifdef __cplusplus\n#define WEFT_PER_THREAD thread_local\n#else\n#define WEFT_PER_THREAD _Thread_local\n#endif");
  out.line("static WEFT_PER_THREAD int {};", unit.name("reported"));
  out.line("static WEFT_PER_THREAD char {}[{}];", unit.name("words"), longest + room_for_cell);
}

}  // namespace

void print_prototypes(const ExportUnit& unit, SourceWriter& out) {
  out.line("/* Returns 0, or a status if one of these does not hold, in which case it has written nothing:");
  for (const std::string& constraint : unit.function().constraints()) out.line(" *   {}", comment_text(constraint));
  for (const Complaint& complaint : unit.body().complaints)
    out.line(" * After it has run, it returns a status if {}.", comment_text(complaint.what));
  out.line(" */\n{};", entry_signature(unit, true));
  out.line("\n/* A status in words. */\nconst char* {}_error(int status);\n\n", unit.function().name());
}

void print_entry(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  using Kind = EntryParameter::Kind;
  const Body& body = unit.body();
  const std::string_view linkage = unit.function().target() == Target::Cpu ? "" : "extern \"C\" ";
  const std::vector<EntryParameter> parameters = entry_parameters(body);

  if (!body.complaints.empty()) declare_last_report(unit, out);
  out.open("{}{}", linkage, entry_signature(unit, false));
  out.line("const weft_array* arrays[{0}] = {{NULL}};\nweft_buffer b[{0}];", body.fields.size() + 1);
  out.line("{} call;\nmemset(&call, 0, sizeof call);\n{} totals;\nmemset(&totals, 0, sizeof totals);",
           unit.name("call"), unit.name("totals"));
  if (!body.reductions.empty()) out.line("{}(&totals);", unit.name("start"));
  for (const EntryParameter& parameter : parameters) {
    if (parameter.kind == Kind::field) out.line("arrays[{}] = {};", parameter.index, argument_name(parameter));
    if (parameter.kind != Kind::symbol) continue;
    const DType declared = body.inputs[parameter.index].symbol->dtype().value_or(parameter.type);
    out.line("call.{} = {};", input_name(body, parameter.index),
             rounded_to(scalars, argument_name(parameter), parameter.type, declared));
    if (declared == parameter.type) continue;
    out.line("if (call.{0} != {1} && (call.{0} == 0 || isinf(call.{0}))) return {2};",
             input_name(body, parameter.index), argument_name(parameter),
             unit.status(concat("the value of ", quote(parameter.name), " would become 0 or infinity in ", declared)));
  }
  print_checks_and_run(unit, out);
  for (const EntryParameter& parameter : parameters) {
    if (parameter.kind != Kind::result) continue;
    const Reduction& reduction = body.reductions[parameter.index];
    const std::string result = TotalPrinter(body, reduction, scalars).result("totals." + total_name(parameter.index));
    out.line("if ({0}) *{0} = {1};", argument_name(parameter),
             rounded_to(scalars, result, body[reduction.value].type, parameter.type));
  }
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    if (!body.reductions[i].symbol) print_report(unit, "totals." + total_name(i), out);
  }
  out.line("return 0;");
  out.close();

  out.open("\n{}const char* {}_error(int status)", linkage, unit.function().name());
  if (!body.complaints.empty())
    out.line("if (status && status == {}) return {};", unit.name("reported"), unit.name("words"));
  out.open("switch (status)");
  out.line("case 0: return \"no error\";");
  for (int i = 0; i < std::ssize(unit.messages()); ++i)
    out.line("case {}: return {};", i + 1, string_literal(unit.messages()[i]));
  out.line("default: return \"no status of this kernel\";");
  out.close(2);
}

void check_exported_name(const std::string& name) {
  // The keywords of C and C++ that a kernel might be called, and what the source itself uses.
  static constexpr std::string_view taken =
      " alignas alignof and asm auto bool break case catch char class const continue default delete do double else enum"
      " explicit export extern false float for friend goto if inline int long main namespace new not operator or "
      "private"
      " protected public register restrict return short signed sizeof static struct switch template this throw true try"
      " typedef typename union unsigned using virtual void volatile while xor calloc free malloc memcpy memset div exit"
      " fabs fmax fmin gamma index j0 j1 nan rand random select system y0 y1 ";
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto may_follow = [&](char c) { return is_letter(c) || c == '_' || (c >= '0' && c <= '9'); };
  bool clashes = taken.find(" " + name + " ") != std::string_view::npos || name.starts_with("weft_");
  for (const OpInfo& about : all_ops()) {
    clashes |= about.kind != OpKind::special && (name == about.spelling || name == concat(about.spelling, 'f'));
  }
  for (int type = 0; type <= static_cast<int>(f64); ++type) clashes |= name == name_of(static_cast<DType>(type));
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, may_follow) || clashes) {
    fail("a C function cannot be called ", quote(name), "; set 'function_name' to a name of ASCII letters, digits and ",
         "underscores that C and its library do not use");
  }
}

}  // namespace weft::detail
