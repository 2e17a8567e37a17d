#pragma once

#include "weft/targets/gpu/schedule.hpp"

namespace weft::detail {

/// The statement by which a thread passes over the rest of its block.
inline std::string_view gpu_skip_word(const GpuVariant& variant) { return variant.looped ? "continue" : "return"; }

/// What the thread with the numbers `thread<axis>` does.
void print_thread(const Body& body, const GpuVariant& variant, const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
