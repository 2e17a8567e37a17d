#include <algorithm>
#include <functional>
#include <map>

#include "tools/weft/json.hpp"
#include "tools/weft/show/forms.hpp"
#include "weft/export.hpp"

namespace weft::tool {
namespace {

constexpr auto all_forms =
    std::to_array<Form>({{"ir", "the typed statements; see also --after"},
                         {"parameters", "the parameters, and what each call checks"},
                         {"footprint", "the offsets that a cell reads (r), writes (w) or both (x)"},
                         {"dot", "the graph, for Graphviz"},
                         {"cost", "flops and bytes per cell and per tag"},
                         {"schedule", "the loops, vectors and blocks, or the threads and tiles"},
                         {"plan", "a Program's arrays and kernels, with the reasons"},
                         {"offload", "the fields that go in, in and out, and out"},
                         {"llvm", "LLVM IR"},
                         {"asm", "x86 or AMD assembly, or PTX; see also --arch"},
                         {"sass", "NVIDIA's machine code, through nvdisasm"},
                         {"binary", "the jit's object, code object or cubin; needs --output"},
                         {"hip", "the HIP source that the jit compiles"},
                         {"cuda", "the CUDA source that the jit compiles"},
                         {"c", "the C source that 'export' writes"}});

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

void check_show_request(const Request& request, const std::string& form) {
  const auto check_known = [](const char* kind, const std::string& word, const std::vector<std::string>& known) {
    if (word.empty() || std::ranges::count(known, word) > 0) return;
    fail("there is no ", kind, ' ', detail::text::excerpt(word), detail::text::choices(word, known));
  };
  check_known("form", form, form_names());
  check_known("pass", request.after, pass_names());
  if (!request.after.empty() && form != "ir") fail("--after is for the form 'ir', not ", quote(form));
  if (!request.architecture.empty() && !is_among(form, {"schedule", "asm", "sass", "binary"})) {
    fail("--arch is for the forms 'schedule', 'asm', 'sass' and 'binary', not ", quote(form));
  }
  if (form == "binary" && (request.output.empty() || request.json))
    fail("the form 'binary' needs --output, and no --json");
}

/// A Program's kernels follow each other, each under its label.
std::string for_each_part(const std::vector<Part>& parts, std::string_view comment,
                          const std::function<std::string(const Part&)>& text_of) {
  std::string text;
  for (const Part& part : parts) {
    std::string label = part.label;
    std::ranges::replace_if(label, [](unsigned char c) { return c < ' ' || c == '\\'; }, '?');
    if (!label.empty()) text += concat(text.empty() ? "" : "\n", comment, ' ', label, '\n');
    text += text_of(part);
  }
  return text;
}

std::string ir_text(const Subject& subject, const std::string& pass) {
  const Script& script = subject.script();
  if (pass == "parse" && script.kernel) return to_text(*script.kernel);
  if (pass == "parse") {
    return to_text(*script.program, script.plan) +
           (script.target == Target::Cpu
                ? ""
                : concat("option target = Target::",
                         detail::text::names_of<Target>().at(static_cast<int>(script.target)), '\n'));
  }
  return for_each_part(subject.parts(subject.size(), pass == "lower"), is_among(pass, {"emit", "cleanup"}) ? ";" : "#",
                       [&](const Part& part) {
                         if (is_among(pass, {"", "lower", "fuse"})) return concat(part.function);
                         return pass == "schedule" ? concat(part.function, schedule_text(part)) : ir_after(part, pass);
                       });
}

ParameterReport parameters_of(const Subject& subject) {
  if (const auto& kernel = subject.script().kernel) return {kernel->parameters(), kernel->constraints()};
  ParameterReport report;
  const detail::Plan plan = subject.plan(subject.size());
  for (const detail::FieldPlan& field : plan.fields) {
    if (field.is_temporary() || field.contents) continue;
    report.parameters.push_back({field.field, field.field.name(), field.dtype, field.written || field.rotated});
    report.constraints.push_back(concat(quote(field.field.name()), " has the ghost layers ", field.ghost));
  }
  for (const detail::SymbolPlan& symbol : plan.symbols) {
    report.parameters.push_back({symbol.symbol, symbol.symbol.name(), symbol.dtype, !symbol.is_input});
  }
  return report;
}

std::string parameter_text(const ParameterReport& report) {
  std::string text = "parameters\n";
  for (const Parameter& parameter : report.parameters) {
    text += concat(parameter.handle.index() == 0 ? "  field " : "  symbol ", quote(parameter.name), ": ",
                   parameter.dtype, parameter.written ? ", written\n" : "\n");
  }
  text += "constraints\n";
  for (const std::string& constraint : report.constraints) text += "  " + constraint + "\n";
  return text;
}

CodeReport code_in_form(const Subject& subject, const Request& request, const std::string& form) {
  if (form == "ir") return {ir_text(subject, request.after)};
  if (form == "llvm") return {ir_text(subject, "cleanup")};
  if (form == "plan") return {concat(subject.plan(subject.size()))};
  if (form == "offload") return {concat(find_offload_variables(subject.program()))};
  if (form == "dot") {
    const std::optional<KernelFunction>& kernel = subject.script().kernel;
    return {kernel ? graph_of(*kernel) : graph_of(subject.plan(subject.size()))};
  }
  if (form == "binary") {
    return machine_code({.function = subject.kernel(form), .size = subject.given_size().value_or(Index{})}, form,
                        request.architecture);
  }

  const std::vector<Part> parts = subject.parts(subject.size());
  if (form == "footprint") return {for_each_part(parts, "#", footprint_text)};
  if (form == "schedule")
    return {for_each_part(parts, "#", [&](const Part& part) { return schedule_text(part, request.architecture); })};
  if (form == "hip" || form == "cuda") return {for_each_part(parts, "//", gpu_source)};
  if (form == "c") {
    return {for_each_part(parts, "//", [](const Part& part) { return export_source(part.function).source; })};
  }
  CodeReport all;
  all.text = for_each_part(parts, subject.device().is_host() ? "#" : "//", [&](const Part& part) {
    const CodeReport code = machine_code(part, form, request.architecture);
    all.registers = std::max(all.registers, code.registers);
    all.spilled_bytes = std::max(all.spilled_bytes, code.spilled_bytes);
    return code.text;
  });
  return all;
}

}  // namespace

std::span<const Form> forms() { return all_forms; }

std::vector<std::string> form_names() {
  std::vector<std::string> names;
  for (const Form& form : forms()) names.emplace_back(form.name);
  return names;
}

std::vector<std::string> pass_names() { return {"parse", "lower", "fuse", "schedule", "unroll", "emit", "cleanup"}; }

std::string show(const Request& request, const Source& source) {
  const std::string form = request.form.empty() ? "ir" : request.form;
  check_show_request(request, form);
  const std::map<std::string, Target> targets{
      {"llvm", Target::Cpu}, {"c", Target::Cpu}, {"hip", Target::Hip}, {"cuda", Target::Cuda}, {"sass", Target::Cuda}};
  const Subject subject(request, source, targets.contains(form) ? std::optional(targets.at(form)) : std::nullopt);
  const bool shows_code =
      is_among(form, {"llvm", "asm", "binary"}) || is_among(request.after, {"unroll", "emit", "cleanup"});
  const bool follows_size = subject.script().program || is_among(form, {"plan", "schedule"}) ||
                            request.after == "schedule" || (shows_code && subject.device().is_host());
  if (request.command == "show" && !request.size.empty() && !follows_size) {
    fail("the form ", quote(form), " of this kernel is the same for every size, so leave out --size");
  }
  if (form == "parameters") {
    const ParameterReport report = parameters_of(subject);
    return request.json ? json_of(report) : parameter_text(report);
  }
  if (form == "cost") {
    const CostSummary cost = cost_of(subject.parts(subject.size(), true));
    return request.json ? json_of(cost) : cost_text(cost);
  }
  const CodeReport code = code_in_form(subject, request, form);
  if (request.json) return json_of(code);
  return form == "binary" || code.text.ends_with('\n') ? code.text : code.text + '\n';
}

}  // namespace weft::tool
