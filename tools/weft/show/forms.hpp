// The pieces of what `show` prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/weft/show/parts.hpp"

namespace weft::tool {

/// What code is for.
struct Machine {
  std::optional<InstructionSet> level{};  ///< unset: that of the kernel's options, or the host's
  detail::GpuProperties card{};
};
Machine machine_for(const Subject& subject, const std::string& architecture);

/// Drops the forms of a kernel that have the code of the one before.
std::vector<Part> with_distinct_code(std::vector<Part> parts, const Machine& machine);

/// The loop order, vectors and blocks, or the threads and tiles.
std::string schedule_text(const Part& part, const Machine& machine);

/// The IR after `unroll`, `emit` or `cleanup`, which only the CPU has.
std::string ir_after(const Part& given, const std::string& pass);

/// HIP or CUDA, as the jit compiles it.
std::string gpu_source(const Part& part, const Machine& machine);

/// `form` is asm, loop, sass or binary.
CodeReport machine_code(const Part& part, const std::string& form, const Machine& machine);

/// On the CPU, this compiles the part to analyse its loops.
KernelReport kernel_report(const Part& part, const Machine& machine);
std::string kernel_table(const std::vector<KernelReport>& kernels);

std::string footprint_text(const Part& part);

/// Graphviz: a kernel's operations, or a Program's stages in their fused groups, and what passes between them.
std::string graph_of(const KernelFunction& function);
std::string graph_of(const detail::Plan& plan);

/// In quotes.
std::string graphviz_string(std::string_view text);

/// Rounds away the little that boundaries add.
double per_cell(double amount);

CostSummary cost_of(const std::vector<Part>& parts);
std::string cost_text(const CostSummary& cost);

}  // namespace weft::tool
