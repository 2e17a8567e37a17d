#include <algorithm>
#include <functional>
#include <iostream>
#include <map>

#include "tools/weft/json.hpp"
#include "tools/weft/show/forms.hpp"
#include "weft/dsl/text/remedies.hpp"
#include "weft/export.hpp"

namespace weft::tool {
namespace {

constexpr auto all_forms =
    std::to_array<Form>({{"ir", "the typed statements; see also --after"},
                         {"kernels", "a line for each kernel: its name, cost, spills and cycles"},
                         {"parameters", "the parameters, and what each call checks"},
                         {"footprint", "the offsets that a cell reads (r), writes (w) or both (x)"},
                         {"dot", "for Graphviz: a kernel's operations, or a step with its fused groups"},
                         {"cost", "flops and bytes per cell and per tag"},
                         {"schedule", "the loops, vectors and blocks, or the threads and tiles"},
                         {"plan", "a Program's arrays and kernels, with the reasons"},
                         {"offload", "the fields that go in, in and out, and out"},
                         {"llvm", "LLVM IR"},
                         {"asm", "x86 or AMD assembly, or PTX; see also --arch"},
                         {"loop", "of that, the CPU's loop over the cells alone"},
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
  if (!request.architecture.empty() &&
      !is_among(form, {"kernels", "plan", "schedule", "asm", "loop", "sass", "binary", "hip", "cuda"})) {
    fail("--arch is for the forms that show a plan, a schedule or what is compiled, not ", quote(form));
  }
  if (form == "binary" && (request.output.empty() || request.json))
    fail("the form 'binary' needs --output, and no --json");
}

/// A Program's kernels follow each other, each under its name.
std::string for_each_part(const std::vector<Part>& parts, std::string_view comment,
                          const std::function<std::string(const Part&)>& text_of) {
  std::string text;
  for (const Part& part : parts) {
    if (!part.label.empty()) {
      const std::string cells = part.size.empty() ? "" : concat(", on ", size_text(part.size), " cells");
      const std::string use = part.use == "whole" || part.use == "rows" ? "" : ", in " + part.use;
      text +=
          concat(text.empty() ? "" : "\n", comment, ' ', on_one_line(part.name + ": " + part.label), cells, use, '\n');
    }
    text += text_of(part);
  }
  return text;
}

std::string parsed_text(const Selection& selection) {
  const Script& script = selection.subject().script();
  if (script.kernel) return to_text(*script.kernel);
  if (!selection.is_whole())
    return for_each_part(selection.parts(Phase::written), "#", [](const Part& part) { return to_text(part.function); });
  const std::string& target = detail::text::names_of<Target>().at(static_cast<int>(script.target));
  return to_text(*script.program, script.plan) +
         (script.target == Target::Cpu ? "" : concat("option target = Target::", target, '\n'));
}

std::string ir_text(const Selection& selection, const std::string& pass, const Machine& machine) {
  if (pass == "parse") return parsed_text(selection);
  if (is_among(pass, {"", "lower", "fuse"})) {
    return for_each_part(selection.parts(pass == "lower" ? Phase::written : Phase::fused), "#",
                         [](const Part& part) { return concat(part.function); });
  }
  return for_each_part(with_distinct_code(selection.parts(Phase::compiled), machine),
                       is_among(pass, {"emit", "cleanup"}) ? ";" : "#", [&](const Part& part) {
                         if (pass != "schedule") return ir_after(part, pass);
                         std::string text = concat(part.function);
                         for (const KernelFunction& function : part.joined) text += concat(function);
                         return text + schedule_text(part, machine);
                       });
}

ParameterReport parameters_of(const Selection& selection) {
  ParameterReport report;
  if (selection.subject().script().kernel || !selection.is_whole()) {
    for (const Part& part : selection.parts(Phase::fused)) {
      for (const Parameter& parameter : part.function.parameters()) {
        const auto known = std::ranges::find(report.parameters, parameter.name, &Parameter::name);
        (known != report.parameters.end() ? *known : report.parameters.emplace_back(parameter)).written |=
            parameter.written;
      }
      for (const std::string& constraint : part.function.constraints()) {
        if (std::ranges::count(report.constraints, constraint) == 0) report.constraints.push_back(constraint);
      }
    }
    return report;
  }
  for (const detail::FieldPlan& field : selection.plan().fields) {
    if (field.is_temporary() || field.contents) continue;
    report.parameters.push_back({field.field, field.field.name(), field.dtype, field.written || field.rotated});
    report.constraints.push_back(concat(quote(field.field.name()), " has the ghost layers ", field.ghost));
  }
  for (const detail::SymbolPlan& symbol : selection.plan().symbols) {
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

/// What one kernel does to its fields, temporaries included.
std::string offload_text(const Part& part) {
  OffloadPlan fields;
  for (const Footprint& footprint : part.function.footprints()) {
    const bool keeps_some = !footprint.reads.empty() || footprint.must_write.empty() || part.cells < 1;
    (footprint.may_write.empty() ? fields.in : keeps_some ? fields.inout : fields.out).push_back(footprint.field);
  }
  return concat(fields);
}

CodeReport compiled_code(const Selection& selection, const std::string& form, const Machine& machine) {
  const std::vector<Part> parts = with_distinct_code(selection.parts(Phase::compiled), machine);
  if (form == "schedule")
    return {for_each_part(parts, "#", [&](const Part& part) { return schedule_text(part, machine); })};
  if (form == "hip" || form == "cuda")
    return {for_each_part(parts, "//", [&](const Part& part) { return gpu_source(part, machine); })};
  if (form == "binary") {
    if (parts.empty() || parts.front().number != parts.back().number)
      fail("the form 'binary' holds one kernel; add its name or number, which the form 'kernels' lists");
    return machine_code(parts.front(), form, machine);
  }
  CodeReport all;
  if (form == "kernels") {
    for (const Part& part : parts) all.kernels.push_back(kernel_report(part, machine));
    all.text = selection.subject().script().program ? concat("on ", size_text(selection.size()), " cells\n") : "";
    all.text += kernel_table(all.kernels);
    return all;
  }
  all.text = for_each_part(parts, selection.subject().device().is_host() ? "#" : "//", [&](const Part& part) {
    const CodeReport code = machine_code(part, form, machine);
    all.registers = std::max(all.registers, code.registers);
    all.spilled_bytes = std::max(all.spilled_bytes, code.spilled_bytes);
    all.kernels.insert(all.kernels.end(), code.kernels.begin(), code.kernels.end());
    return code.text;
  });
  return all;
}

CodeReport code_in_form(const Selection& selection, const Request& request, const std::string& form) {
  const Subject& subject = selection.subject();
  const Machine machine = machine_for(subject, request.architecture);
  const auto for_each_kernel = [&](std::string_view comment, const std::function<std::string(const Part&)>& text_of) {
    return CodeReport{for_each_part(selection.parts(Phase::fused), comment, text_of)};
  };
  if (form == "ir") return {ir_text(selection, request.after, machine)};
  if (form == "llvm") return {ir_text(selection, "cleanup", machine)};
  if (form == "plan") return {detail::text::in_the_tools_words(concat(selection.narrowed_plan()))};
  if (form == "offload" && selection.is_whole()) return {concat(subject.uses())};
  if (form == "offload") return for_each_kernel("#", offload_text);
  if (form == "dot" && selection.is_whole() && subject.script().program) return {graph_of(selection.plan())};
  if (form == "dot") return for_each_kernel("//", [](const Part& part) { return graph_of(part.function); });
  if (form == "footprint") return for_each_kernel("#", footprint_text);
  if (form == "c") return for_each_kernel("//", [](const Part& part) { return export_source(part.function).source; });
  return compiled_code(selection, form, machine);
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
  const std::map<std::string, Target> targets{{"llvm", Target::Cpu}, {"loop", Target::Cpu},  {"c", Target::Cpu},
                                              {"hip", Target::Hip},  {"cuda", Target::Cuda}, {"sass", Target::Cuda}};
  const Subject subject(request, source, targets.contains(form) ? std::optional(targets.at(form)) : std::nullopt);
  const bool shows_code = is_among(form, {"kernels", "llvm", "asm", "loop", "binary"}) ||
                          is_among(request.after, {"unroll", "emit", "cleanup"});
  const bool follows_size = subject.script().program || is_among(form, {"plan", "schedule"}) ||
                            request.after == "schedule" || (shows_code && subject.device().is_host());
  if (request.command == "show" && !request.size.empty() && !follows_size) {
    fail("the form ", quote(form), " of this kernel is the same for every size, so leave out --size");
  }
  const Inputs inputs(subject, request.inputs, 0);
  const std::optional<Index> size = inputs.size(subject);
  const Selection selection(subject, inputs, size ? *size : subject.size(), request.stage);
  if (form == "parameters") {
    const ParameterReport report = parameters_of(selection);
    return request.json ? json_of(report) : parameter_text(report);
  }
  if (form == "cost") {
    const CostSummary cost = cost_of(selection.parts(Phase::written));
    return request.json ? json_of(cost) : cost_text(cost);
  }
  const CodeReport code = code_in_form(selection, request, form);
  if (request.json) return json_of(code);
  constexpr int many_lines = 1000;
  if (request.command == "show" && request.output.empty() && subject.script().program && selection.is_whole() &&
      form != "dot" && std::ranges::count(code.text, '\n') > many_lines)
    std::cerr << "note: this is every kernel of the step; for one, add a name that the form 'kernels' lists\n";
  return form == "binary" || code.text.ends_with('\n') ? code.text : code.text + '\n';
}

}  // namespace weft::tool
