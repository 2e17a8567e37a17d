#include "weft/targets/gpu/print/reductions.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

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

void declare_total(const Body& body, int reduction, const ScalarPrinter& scalars, SourceWriter& out) {
  const TotalPrinter total(body, body.reductions[reduction], scalars);
  out.line("{} {} = {};", total.type(), total_name(reduction), total.empty());
}

unsigned slots_for(int threads) { return std::max(std::bit_ceil(static_cast<unsigned>(threads)) / 2, 1U); }

void declare_team(const Body& body, int threads, SourceWriter& out) {
  int words = 1;
  for (const Reduction& reduction : body.reductions) words = std::max(words, words_of_total(reduction.combine));
  out.line("__shared__ u64 words[{}];", slots_for(threads) * words);
  out.line("const u32 team = blockDim.x * blockDim.y * blockDim.z;");
  out.line("const u32 member = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;");
}

/// Leaves the total of all threads with the first, which stores it as that of `block`.
void print_team_total(const Body& body, int reduction, int threads, std::string_view block,
                      const ScalarPrinter& scalars, SourceWriter& out) {
  const TotalPrinter total(body, body.reductions[reduction], scalars);
  const std::string slots = std::to_string(slots_for(threads));
  // The upper half hands its totals down and drops out. After the first round a thread writes the slot that it alone
  // has read, so one barrier a round is enough.
  out.open("for (u32 half = {}; half > 0; half /= 2)", slots);
  out.line("if (half >= team) continue;");
  out.line("if (member >= half && member < 2 * half) {}",
           total.store(total_name(reduction), fmt::format("words + member % {}", slots), slots));
  out.line("__syncthreads();");
  out.open("if (member < half && member + half < team)");
  print_join(total, reduction, total.load(fmt::format("words + (member + half) % {}", slots), slots), out);
  out.close(2);
  out.line("if (member == 0) {}", total.store(total_name(reduction), in_partials(body, block, reduction)));
}

}  // namespace

void declare_totals(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  for (int i = 0; i < std::ssize(body.reductions); ++i) declare_total(body, i, scalars, out);
}

void print_block_totals(const Body& body, int threads, const ScalarPrinter& scalars, SourceWriter& out) {
  declare_team(body, threads, out);
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    if (i > 0) out.line("__syncthreads();");
    print_team_total(body, i, threads, "(u64)blockIdx.x", scalars, out);
  }
}

void print_finishing_kernel(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  out.lines("");
  out.open("extern \"C\" __global__ void __launch_bounds__({}) {}(u64* partials, u32 blocks)", gpu_finishing_threads,
           gpu_finishing_entry);
  declare_team(body, gpu_finishing_threads, out);
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const TotalPrinter total(body, body.reductions[i], scalars);
    out.open("if (blockIdx.x == {})", i);
    declare_total(body, i, scalars, out);
    out.open("for (u64 block = threadIdx.x; block < blocks; block += blockDim.x)");
    print_join(total, i, total.load(in_partials(body, "block", i)), out);
    out.close();
    print_team_total(body, i, gpu_finishing_threads, "0", scalars, out);
    out.close();
  }
  out.close();
}

}  // namespace weft::detail
