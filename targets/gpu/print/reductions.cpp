#include "weft/targets/gpu/print/reductions.hpp"

#include <algorithm>
#include <bit>

#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {
namespace {

void print_join(const TotalPrinter& total, int reduction, const std::string& other, SourceWriter& out) {
  out.line("const {} other{} = {};", total.type(), reduction, other);
  out.lines(total.join(total_name(reduction), fmt::format("other{}", reduction)));
}

std::string in_partials(const Body& body, std::string_view block, int reduction) {
  return fmt::format("partials + {} * {} + {}", block, first_word_of_total(body, body.reductions.size()),
                     first_word_of_total(body, reduction));
}

}  // namespace

void declare_totals(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const TotalPrinter total(body, body.reductions[i], scalars);
    out.line("{} {} = {};", total.type(), total_name(i), total.empty());
  }
}

void print_block_totals(const Body& body, int threads, const ScalarPrinter& scalars, SourceWriter& out) {
  const unsigned slots = std::max(std::bit_ceil(static_cast<unsigned>(threads)) / 2, 1U);
  const std::string stride = std::to_string(slots);
  int words = 1;
  for (const Reduction& reduction : body.reductions) words = std::max(words, words_of_total(reduction.combine));
  out.line("__shared__ u64 words[{}];", slots * words);
  out.line("const u32 team = blockDim.x * blockDim.y * blockDim.z;");
  out.line("const u32 member = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;");
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const TotalPrinter total(body, body.reductions[i], scalars);
    // The upper half hands its totals down and drops out. After the first round a thread writes the slot that it alone
    // has read, so one barrier a round is enough.
    out.open("for (u32 half = {}; half > 0; half /= 2)", slots);
    out.line("if (half >= team) continue;");
    out.line("if (member >= half && member < 2 * half) {}",
             total.store(total_name(i), fmt::format("words + member % {}", slots), stride));
    out.line("__syncthreads();");
    out.open("if (member < half && member + half < team)");
    print_join(total, i, total.load(fmt::format("words + (member + half) % {}", slots), stride), out);
    out.close(2);
    out.line("if (member == 0) {}", total.store(total_name(i), in_partials(body, "(u64)blockIdx.x", i)));
    if (i + 1 < std::ssize(body.reductions)) out.line("__syncthreads();");
  }
}

void print_finishing_kernel(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  out.lines("");
  out.open("extern \"C\" __global__ void __launch_bounds__({}) {}(u64* partials, u32 blocks)", gpu_finishing_threads,
           gpu_finishing_entry);
  declare_totals(body, scalars, out);
  out.open("for (u64 block = threadIdx.x; block < blocks; block += blockDim.x)");
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const TotalPrinter total(body, body.reductions[i], scalars);
    print_join(total, i, total.load(in_partials(body, "block", i)), out);
  }
  out.close();
  print_block_totals(body, gpu_finishing_threads, scalars, out);
  out.close();
}

}  // namespace weft::detail
