// The one table of what operations cost, for every choice that the planner, the schedulers and the lazy graph make.
// These are estimates that need only rank candidates. The flops that a CostReport shows are counts: see
// kernel_cost.cpp.
#pragma once

#include "weft/ir/formula/op.hpp"

namespace weft::detail {

struct OperationCost {
  int cpu_time;          ///< in additions of the same vector, when many are independent
  int cpu_issue;         ///< likewise, but only while it keeps others from starting: the divider works beside them
  int cpu_latency;       ///< in cycles, from the operands to the result
  int gpu_instructions;  ///< of one thread
};

/// Rounded from these. The CPU's are of four f64 on AMD's Zen 3, with SLEEF's functions. The GPU's are the vector
/// instructions that hipRTC 5.2 emits for gfx90a, in f32; callers that count time take twice as many for f64.
///
///                       +     /  sqrt   exp   log
///     cpu_time          1     7    12    33    62
///     cpu_latency       3    14    21    56    88
///     gpu_instructions  1    11    25    14    14
///
/// A loop's length is often unknown, so its time is a guess. Its body counts apart from it, once.
inline OperationCost operation_cost(Op op) {
  switch (op) {
    // From a cache, and started early.
    case Op::load: return {.cpu_time = 1, .cpu_issue = 1, .cpu_latency = 0, .gpu_instructions = 1};
    case Op::div:
    case Op::rem:
    case Op::floor_div:
    case Op::floor_mod:
    case Op::sqrt: return {.cpu_time = 8, .cpu_issue = 1, .cpu_latency = 14, .gpu_instructions = 12};
    case Op::reduce: return {.cpu_time = 100, .cpu_issue = 100, .cpu_latency = 3, .gpu_instructions = 1};
    default: break;
  }
  if (info(op).kind == OpKind::math)
    return {.cpu_time = 30, .cpu_issue = 30, .cpu_latency = 56, .gpu_instructions = 20};
  return {.cpu_time = 1, .cpu_issue = 1, .cpu_latency = 3, .gpu_instructions = 1};
}

}  // namespace weft::detail
