// The pieces of what `show` prints.
#pragma once

#include <string>

#include "tools/weft/subject/subject.hpp"

namespace weft::tool {

/// The loop order, vectors and blocks, or the threads and tiles. An empty architecture stands for the usual one.
std::string schedule_text(const Part& part, const std::string& architecture = "");

/// The IR after `unroll`, `emit` or `cleanup`, which only the CPU has.
std::string ir_after(const Part& given, const std::string& pass);

/// HIP or CUDA, as the jit compiles it.
std::string gpu_source(const Part& part);

/// `form` is asm, sass or binary. An empty architecture stands for the usual one.
CodeReport machine_code(const Part& part, const std::string& form, std::string architecture);

std::string footprint_text(const Part& part);

/// Graphviz: a kernel's operations, or a Program's kernels and the fields that pass between them.
std::string graph_of(const KernelFunction& function);
std::string graph_of(const detail::Plan& plan);

/// Rounds away the little that boundaries add.
double per_cell(double amount);

CostSummary cost_of(const std::vector<Part>& parts);
std::string cost_text(const CostSummary& cost);

}  // namespace weft::tool
