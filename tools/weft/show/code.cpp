#include <algorithm>

#include "tools/weft/show/forms.hpp"
#include "weft/ir/cost/machine.hpp"
#include "weft/ir/passes/unroll.hpp"
#include "weft/jit/cpu/cpu_jit.hpp"
#include "weft/jit/cpu/field_reduction.hpp"
#include "weft/jit/gpu/variants.hpp"
#include "weft/runtime/files/atomic_file.hpp"
#include "weft/runtime/files/process.hpp"
#include "weft/targets/cpu/codegen.hpp"
#include "weft/targets/cpu/schedule.hpp"

namespace weft::tool {
namespace {

using detail::CpuOutput;

Invocation shown_invocation(const Part& part) {
  Invocation invocation = detail::usual_invocation(part.function);
  const detail::Body& body = part.function.body();
  for (int axis = 0; !body.index_list && axis < std::min(body.rank, part.size.size()); ++axis) {
    std::int64_t& upper = invocation.cells.upper[axis];
    if (upper > 1) upper = std::max<std::int64_t>(part.size[axis], 1);
  }
  for (std::size_t number = 0; number < body.fields.size(); ++number) {
    const Field& field = body.fields[number].field;
    if (part.size.empty() || field.kind() != FieldKind::plain || !field.options().shape.empty()) continue;
    for (int d = 0; d < field.rank(); ++d)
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
  const KernelFunction& function = part.function;
  if (!level && function.config().cpu_optim) level = function.config().cpu_optim->instruction_set;
  const detail::CpuProperties machine = detail::host_cpu_at(level ? *level : detail::chosen_instruction_set(function));
  return detail::schedule_on_cpu(function, detail::profile_of(function.body()), shown_invocation(part), machine,
                                 detail::CpuUse::whole_calls);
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
  for (std::size_t field = 0; field < variant.fields.size(); ++field) {
    if (variant.fields[field].streamed) streamed.push_back(function.body().fields[field].field.name());
  }
  return text + fmt::format("prefetch: {}\nstreaming stores: {}\ntiles: {} in {}\nthreads: {}\n",
                            variant.prefetch ? "yes" : "no",
                            streamed.empty() ? "none" : fmt::to_string(fmt::join(streamed, ", ")),
                            size_text(schedule.tiling[0].shape()), size_text(shown_invocation(part).cells.shape()),
                            schedule.threads);
}

std::string gpu_schedule_text(const Part& part, const std::string& architecture) {
  const KernelFunction& function = part.function;
  const detail::GpuVariants variants(function);
  const Invocation invocation =
      detail::usual_gpu_invocation(function.body(), function.body().index_list ? Index{} : part.size);
  const auto [variant, geometry] =
      variants.schedule(variants.options(), invocation, detail::usual_gpu_properties(architecture));
  std::string text = fmt::format("cells: {}, on {}\nblocks: {}\nthreads in a block: {}\ncells of a thread: {}\n",
                                 size_text(invocation.cells.shape()), architecture, fmt::join(geometry.grid, " x "),
                                 fmt::join(geometry.block, " x "), size_text(Index(variant.tile)));
  if (variant.walked_axis >= 0) {
    const bool ordered = function.body().is_ordered(variant.walked_axis);
    text += concat("walk: axis ", variant.walked_axis, ordered ? ", in order" : concat(", ", geometry.march, " cells"),
                   '\n');
  }
  return text + concat("offsets: ", variant.addressing.narrow ? 32 : 64, " bits\n");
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

std::string schedule_text(const Part& part, const std::string& architecture) {
  const Target target = part.function.target();
  if (target == Target::Cpu) return cpu_schedule_text(compiled_on_cpu(part), level_named(architecture));
  return gpu_schedule_text(part, architecture.empty() ? detail::usual_architecture(target) : architecture);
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
  return detail::generate_cpu_code(function, variant, pass == "emit" ? CpuOutput::emitted_ir : CpuOutput::llvm_ir);
}

std::string gpu_source(const Part& part) {
  const KernelFunction& function = part.function;
  const detail::GpuVariants variants(function);
  return variants.compilation(variants.usual(), {}).source;
}

CodeReport machine_code(const Part& part, const std::string& form, std::string architecture) {
  const KernelFunction& function = part.function;
  if (function.target() == Target::Cpu) {
    const Part compiled = compiled_on_cpu(part);
    return {detail::generate_cpu_code(compiled.function, shown_schedule(compiled, level_named(architecture)).variant,
                                      form == "binary" ? CpuOutput::object : CpuOutput::assembly)};
  }
  if (architecture.empty()) architecture = detail::usual_architecture(function.target());
  const GpuCode code = compile_for(function, architecture);
  if (form == "binary") return {code.binary};
  return {concat("// ", architecture, ": ", code.registers, " registers, ", code.spilled_bytes, " bytes spilled\n",
                 form == "sass" ? disassembled_cubin(code.binary) : code.assembly),
          code.registers, code.spilled_bytes};
}

}  // namespace weft::tool
