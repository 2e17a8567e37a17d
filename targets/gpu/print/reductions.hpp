// Reductions in a fixed order, so that they repeat exactly: each thread gathers its cells, each block its threads, and
// a second kernel the blocks. Threads meet in shared memory alone, so the width of a wavefront does not matter.
//
// `partials` has the totals of each block, as `first_word_of_total` lays them out. Those of all cells are left in the
// first block's words.
#pragma once

#include "weft/targets/c/cell_printer.hpp"

namespace weft::detail {

/// It takes `partials` and the number of blocks as a u32, and runs as a block for each reduction. One block needs no
/// finishing.
inline constexpr const char* gpu_finishing_entry = "weft_finish";
inline constexpr int gpu_finishing_threads = 256;

void declare_totals(const Body& body, const ScalarPrinter& scalars, SourceWriter& out);
void print_block_totals(const Body& body, int threads, const ScalarPrinter& scalars, SourceWriter& out);
void print_finishing_kernel(const Body& body, const ScalarPrinter& scalars, SourceWriter& out);

}  // namespace weft::detail
