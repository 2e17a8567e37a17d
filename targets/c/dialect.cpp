#include "weft/targets/c/dialect.hpp"

#include <limits>

namespace weft::detail {
namespace {

constexpr Dialect c_dialect{
    .boolean = "_Bool",
    .restrict_keyword = "restrict",
    .function_qualifiers = "static inline",
    .table_qualifiers = "static const",
    .opaque = "volatile $T hidden = a;\nreturn hidden;",
    .sqrt_f32 = "return sqrtf(a);",
    .widen_f16 = R"(const u32 sign = (u32)(a & 0x8000) << 16, rest = a & 0x7fffu;
if (rest >= 0x7c00) return weft_from_bits_f32(sign | 0x7f800000 | rest << 13);
if (rest < 0x400) return weft_from_bits_f32(sign | weft_bits_f32((f32)rest / 16777216));
return weft_from_bits_f32(sign | ((rest << 13) + 0x38000000));)",
    .narrow_f16 = R"(const u32 sign = weft_bits_f32(a) >> 16 & 0x8000, rest = weft_bits_f32(a) & 0x7fffffff;
if (rest >= 0x477ff000) return (f16)(sign | (rest > 0x7f800000 ? 0x7e00 : 0x7c00));
if (rest < 0x38800000) return (f16)(sign | (weft_bits_f32(weft_from_bits_f32(rest) + 0.5f) - 0x3f000000));
return (f16)(sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13);)",
    .atomic_add = "#ifdef _OPENMP\n#pragma omp atomic\n#endif\n*a += b;",
    .swap_word = "return __sync_val_compare_and_swap(a, b, c);",
    .parameter_bytes = std::numeric_limits<int>::max()};

constexpr Dialect hip_dialect{
    .boolean = "bool",
    .restrict_keyword = "__restrict__",
    .function_qualifiers = "static __device__ inline",
    .table_qualifiers = "static __device__ const",
    .opaque = "__asm__(\"\" : \"+v\"(a));\nreturn a;",
    // ROCm 5's sqrtf is an approximation whatever the flags.
    .sqrt_f32 = "return (f32)sqrt((f64)a);",
    .widen_f16 = "union { f16 bits; _Float16 value; } both = {a};\nreturn (f32)both.value;",
    // Without the fence, ROCm 6 merges the conversion with a product before it, and loses the sign of zero.
    .narrow_f16 = R"(__asm__("" : "+v"(a));
union { _Float16 value; f16 bits; } both = {(_Float16)a};
return both.bits;)",
    .atomic_add = "atomicAdd(a, b);",
    .swap_word = "return atomicCAS(a, b, c);",
    .parameter_bytes = 4096};

constexpr Dialect cuda_dialect{
    .boolean = "bool",
    .restrict_keyword = "__restrict__",
    .function_qualifiers = "static __device__ inline",
    .table_qualifiers = "static __device__ const",
    .opaque = "u64 word = weft_bits_$T(a);\nasm(\"\" : \"+l\"(word));\nreturn weft_from_bits_$T(word);",
    .sqrt_f32 = "return sqrtf(a);",
    .widen_f16 = "f32 wide;\nasm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(wide) : \"h\"(a));\nreturn wide;",
    .narrow_f16 = "f16 bits;\nasm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(bits) : \"f\"(a));\nreturn bits;",
    .atomic_add = "atomicAdd(a, b);",
    .swap_word = "return atomicCAS(a, b, c);",
    .parameter_bytes = 32764};

}  // namespace

const Dialect& dialect_of(Target target) {
  switch (target) {
    case Target::Hip: return hip_dialect;
    case Target::Cuda: return cuda_dialect;
    default: return c_dialect;
  }
}

}  // namespace weft::detail
