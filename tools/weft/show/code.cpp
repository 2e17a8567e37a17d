#include <algorithm>
#include <utility>

#include "tools/weft/show/forms.hpp"
#include "weft/ir/cost/attribute_cost.hpp"
#include "weft/ir/cost/machine.hpp"
#include "weft/ir/passes/unroll.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/cpu/field_reduction.hpp"
#include "weft/jit/cpu/launch_hints.hpp"
#include "weft/jit/gpu/variants.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/process.hpp"
#include "weft/targets/cpu/codegen.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::tool {
namespace {

using detail::CpuOutput;

Invocation shown_invocation(const Part& part) {
  if (part.call) return *part.call;
  Invocation invocation = detail::usual_invocation(part.function);
  const detail::Body& body = part.function.body();
  for (int axis = 0; !body.index_list && axis < std::min(body.rank, part.size.size()); ++axis) {
    std::int64_t& upper = invocation.cells.upper[axis];
    if (upper > 1) upper = std::max<std::int64_t>(part.size[axis], 1);
  }
  for (std::size_t number = 0; number < body.fields.size(); ++number) {
    const Field& field = body.fields[number].field;
    if (part.size.empty() || field.kind() != FieldKind::plain || !field.options().shape.empty()) continue;
    for (int d = 0; d < field.rank() && detail::kernel_axis(field, d) < part.size.size(); ++d)
      invocation.buffers[number].box.upper[d] = part.size[detail::kernel_axis(field, d)];
  }
  return invocation;
}

/// What the CPU compiles for the part.
Part compiled_on_cpu(Part part) {
  part.function = detail::usual_cpu_function(part.function);
  return part;
}

/// Code is only shown here, so it may be for an instruction set that the host lacks.
detail::CpuSchedule shown_schedule(const Part& part, std::optional<InstructionSet> level = {}) {
  if (!level) level = part.level;
  return detail::cpu_schedule_at(level ? *level : detail::chosen_instruction_set(part.function), part.function,
                                 shown_invocation(part));
}

std::string cpu_code(const Part& part, const detail::Variant& variant, CpuOutput output) {
  return detail::generate_cpu_code(part.function, variant, output, detail::entry_name(part.name));
}

std::optional<InstructionSet> level_named(const std::string& architecture) {
  if (architecture.empty()) return std::nullopt;
  const auto* level = std::ranges::find(cpu_levels, architecture);
  if (level != cpu_levels.end()) return static_cast<InstructionSet>(level - cpu_levels.begin());
  fail(quote(architecture), " is no architecture; name a GPU such as gfx90a or sm_90, or one of ",
       fmt::to_string(fmt::join(cpu_levels, ", ")));
}

std::string cpu_schedule_text(const Part& part, std::optional<InstructionSet> level) {
  const KernelFunction& function = part.function;
  const detail::CpuSchedule schedule = shown_schedule(part, level);
  const detail::Variant& variant = schedule.variant;
  std::string text = concat("instruction set: ", cpu_levels.at(static_cast<int>(variant.instruction_set)), '\n');
  for (const int axis : variant.outer_axes) {
    text +=
        concat("loop: axis ", axis, axis == variant.row_axis ? concat(", ", variant.rows, " rows together") : "", '\n');
  }
  if (variant.lane_axis >= 0) text += concat("loop: axis ", variant.lane_axis, ", ", variant.lanes, " lanes\n");
  if (variant.march_axis >= 0)
    text += concat("loop: axis ", variant.march_axis, ", in order, with values in registers\n");
  std::vector<std::string> streamed;
  std::string windows;
  for (std::size_t number = 0; number < variant.fields.size(); ++number) {
    const detail::FieldVariant& field = variant.fields[number];
    const std::string& name = function.body().fields[number].field.name();
    if (field.streamed) streamed.push_back(name);
    if (field.ring_dimension() >= 0) {
      windows += concat("rolling window: ", name, ", ", field.cached->ring_layers, " layers along axis ",
                        field.ring_dimension(), '\n');
    }
  }
  text += fmt::format("prefetch: {}\nstreaming stores: {}\n{}", variant.prefetch ? "yes" : "no",
                      streamed.empty() ? "none" : fmt::to_string(fmt::join(streamed, ", ")), windows);
  const Invocation call = shown_invocation(part);
  if (call.hints && call.hints->use != detail::CpuUse::whole_calls)
    return text + concat("cells of a call: ", size_text(call.cells.shape()), ", in one tile of the plan\n");
  return text + fmt::format("tiles: {} in {}\nthreads: {}\n", size_text(schedule.tiling[0].shape()),
                            size_text(call.cells.shape()), schedule.threads);
}

Invocation gpu_invocation(const Part& part, const detail::GpuVariants& variants) {
  const detail::Body& body = variants.function().body();
  return part.call ? *part.call : detail::usual_gpu_invocation(body, body.index_list ? Index{} : part.size);
}

detail::GpuCompilation gpu_compilation(const Part& part, const detail::GpuProperties& card) {
  if (part.print_joined) return {.source = part.print_joined().source, .architecture = card.architecture};
  const detail::GpuVariants variants(part.function, part.resident, part.gpu_use);
  const bool is_usual = !part.call && part.resident.empty();
  return variants.compilation(
      is_usual ? variants.usual() : variants.schedule(variants.options(), gpu_invocation(part, variants), card).variant,
      card.architecture);
}

std::string gpu_schedule_text(const Part& part, const detail::GpuProperties& card) {
  if (part.print_joined) {
    const detail::FixedKernel kernel = part.print_joined();
    return fmt::format("{} stages as one kernel, on {}\nblocks: {}\nthreads in a block: {}\n", part.stages.size(),
                       card.architecture, fmt::join(kernel.grid, " x "), fmt::join(kernel.block, " x "));
  }
  const KernelFunction& function = part.function;
  const detail::GpuVariants variants(function, part.resident, part.gpu_use);
  const Invocation invocation = gpu_invocation(part, variants);
  const auto [variant, geometry] = variants.schedule(variants.options(), invocation, card);
  std::string text =
      fmt::format("cells: {}, on {}\nblocks: {}\nthreads in a block: {}\ncells of a thread: {}\n",
                  size_text(invocation.cells.shape()), card.architecture, fmt::join(geometry.grid, " x "),
                  fmt::join(geometry.block, " x "), size_text(Index(variant.tile)));
  if (variant.walked_axis >= 0) {
    const bool ordered = function.body().is_ordered(variant.walked_axis);
    text += concat("walk: axis ", variant.walked_axis, ordered ? ", in order" : concat(", ", geometry.march, " cells"),
                   '\n');
  }
  return text + concat("offsets: ", variant.addressing.narrow ? 32 : 64, " bits\n");
}

KernelReport report_without_loops(const Part& part) {
  KernelReport report{part.number, part.name, part.stages, part.use};
  std::vector<KernelFunction> functions = part.joined;
  functions.push_back(part.function);
  for (const KernelFunction& function : functions) {
    const Cost cost = attribute_cost(function, "").total();
    report.flops += static_cast<double>(cost.flops);
    report.bytes += static_cast<double>(cost.bytes);
  }
  return report;
}

std::string loop_summary(const std::optional<detail::LoopAnalysis>& loops) {
  if (!loops) return "# it has no loop over cells\n";
  std::string text =
      fmt::format("# a pass of the loop: {} {}, {} instructions, {} spills, {} reloads\n", loops->cells,
                  loops->cells == 1 ? "cell" : "cells", loops->instructions, loops->spills, loops->reloads);
  if (!loops->cycles) return text + concat("# LLVM's model of ", loops->processor, " lacks one of its instructions\n");
  return text + fmt::format("# {:.3g} cycles a cell on {} with all data in L1{}\n", *loops->cycles / loops->cells,
                            loops->processor, loops->is_partial ? ", not counting calls and inner loops" : "");
}

CodeReport cpu_machine_code(const Part& given, const std::string& form, std::optional<InstructionSet> level) {
  const Part part = compiled_on_cpu(given);
  const detail::Variant variant = shown_schedule(part, level).variant;
  if (form == "binary") return {cpu_code(part, variant, CpuOutput::object)};
  const std::string assembly = cpu_code(part, variant, CpuOutput::assembly);
  KernelReport report = report_without_loops(given);
  report.loops = detail::analyse_loops(assembly, variant);
  const std::string listing = form != "loop" ? assembly : report.loops ? report.loops->assembly : "";
  return {.text = loop_summary(report.loops) + listing, .kernels = {report}};
}

std::string disassembled_cubin(const std::string& cubin) {
  const detail::ScratchFolder folder;
  detail::write_file(folder / "kernel.cubin", cubin);
  detail::Outcome outcome;
  try {
    outcome = detail::run_program({"nvdisasm", "--print-code", folder / "kernel.cubin"});
  } catch (const Error& error) {
    fail(error.what(), "; it comes with the CUDA toolkit, and the form 'asm' shows PTX without it");
  }
  if (outcome.status != 0) fail("'nvdisasm' failed: ", outcome.errors);
  return outcome.output;
}

}  // namespace

Machine machine_for(const Subject& subject, const std::string& architecture) {
  if (subject.device().is_host()) return {.level = level_named(architecture)};
  return {.card = subject.card()};
}

std::vector<Part> with_distinct_code(std::vector<Part> parts, const Machine& machine) {
  std::vector<Part> distinct;
  for (Part& part : parts) {
    const bool repeats =
        !distinct.empty() && distinct.back().number == part.number &&
        shown_schedule(distinct.back(), machine.level).variant == shown_schedule(part, machine.level).variant;
    if (!repeats) distinct.push_back(std::move(part));
  }
  return distinct;
}

std::string schedule_text(const Part& part, const Machine& machine) {
  if (part.function.target() == Target::Cpu) return cpu_schedule_text(compiled_on_cpu(part), machine.level);
  return gpu_schedule_text(part, machine.card);
}

std::string ir_after(const Part& given, const std::string& pass) {
  const Part part = compiled_on_cpu(given);
  const KernelFunction& function = part.function;
  if (function.target() != Target::Cpu) {
    fail("only the CPU has the pass ", quote(pass), "; the form '", function.target(),
         "' shows what follows 'schedule'");
  }
  const detail::Variant variant = shown_schedule(part).variant;
  if (pass == "unroll") {
    return concat(variant.rows > 1 ? detail::unroll(function.body(), variant.row_axis, variant.rows) : function.body());
  }
  return cpu_code(part, variant, pass == "emit" ? CpuOutput::emitted_ir : CpuOutput::llvm_ir);
}

std::string gpu_source(const Part& part, const Machine& machine) { return gpu_compilation(part, machine.card).source; }

CodeReport machine_code(const Part& part, const std::string& form, const Machine& machine) {
  if (part.function.target() == Target::Cpu) return cpu_machine_code(part, form, machine.level);
  const std::string& architecture = machine.card.architecture;
  const detail::GpuCompiler& compiler = detail::gpu_compiler(part.function.target(), architecture);
  const detail::GpuBinary code = detail::compile_cached(compiler, gpu_compilation(part, machine.card));
  if (form == "binary") return {code.image};
  return {concat("// ", architecture, ": ", code.registers, " registers, ", code.spilled_bytes, " bytes spilled\n",
                 form == "sass" ? disassembled_cubin(code.image) : compiler.assembly(code, architecture)),
          code.registers, code.spilled_bytes};
}

KernelReport kernel_report(const Part& part, const Machine& machine) {
  if (part.function.target() != Target::Cpu) return report_without_loops(part);
  return cpu_machine_code(part, "loop", machine.level).kernels.front();
}

}  // namespace weft::tool
