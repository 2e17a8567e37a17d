#include "weft/targets/gpu/print/reductions.hpp"

#include <bit>

#include "weft/targets/gpu/print/scalars.hpp"

namespace weft::detail {
namespace {

/// Joins the partial result in a word into a reduction's total.
void print_join(const Body& body, int reduction, const std::string& word, const ScalarPrinter& scalars,
                SourceWriter& out) {
  const DType type = body[body.reductions[reduction].value].type;
  Prelude& prelude = scalars.prelude();
  const std::string total = total_name(reduction);
  const std::string other = fmt::format("other{}", reduction);
  out.line("const {} {} = {};", prelude.value_type(type), other, value_in_word(word, type, prelude));
  out.line("{} = {};", total, scalars.combine(body.reductions[reduction].combine, type, total, other));
}

}  // namespace

void declare_totals(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const DType type = body[body.reductions[i].value].type;
    out.line("{} {} = {};", scalars.prelude().value_type(type), total_name(i),
             scalars.literal(identity_of(body.reductions[i].combine, type)));
  }
}

void print_block_totals(const Body& body, int threads, const ScalarPrinter& scalars, SourceWriter& out) {
  out.line("__shared__ u64 words[{}];", threads);
  out.line("const u32 team = blockDim.x * blockDim.y * blockDim.z;");
  out.line("const u32 member = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;");
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    const std::string word = word_of(total_name(i), body[body.reductions[i].value].type, scalars.prelude());
    // The upper half hands its totals down and drops out, so a word is written once and one barrier a round is enough.
    out.open("for (u32 half = {}; half > 0; half /= 2)", std::bit_ceil(static_cast<unsigned>(threads)) / 2);
    out.line("if (half >= team) continue;");
    out.line("if (member >= half && member < 2 * half) words[member] = {};", word);
    out.line("__syncthreads();");
    out.open("if (member < half && member + half < team)");
    print_join(body, i, "words[member + half]", scalars, out);
    out.close(2);
    out.line("if (member == 0) partials[(u64)blockIdx.x * {} + {}] = {};", body.reductions.size(), i, word);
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
    print_join(body, i, fmt::format("partials[block * {} + {}]", body.reductions.size(), i), scalars, out);
  }
  out.close();
  print_block_totals(body, gpu_finishing_threads, scalars, out);
  out.close();
}

}  // namespace weft::detail
