#include "weft/targets/c/export/export.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/targets/c/export/entry.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft {
namespace detail {
namespace {

constexpr std::string_view exported_types = R"(#include <stdbool.h>
#include <stdint.h>

#ifndef WEFT_ARRAY_DEFINED
#define WEFT_ARRAY_DEFINED

enum {
  WEFT_BOOLEAN = 1, WEFT_I8, WEFT_I16, WEFT_I32, WEFT_I64, WEFT_U8, WEFT_U16, WEFT_U32, WEFT_U64,
  WEFT_F16, WEFT_BF16, WEFT_F32, WEFT_F64
};

/* The dimensions are the axes, then the component axes. */
typedef struct weft_array {
  void* data; /* the first element, ghosts included */
  int32_t dtype;
  int32_t dimensions;
  int64_t shape[10];  /* the interior */
  int64_t stride[10]; /* in elements */
  int64_t ghost[10];  /* the layers on each side */
  int64_t origin[10]; /* the coordinates of the interior's first cell */
} weft_array;

/* The cells from `lower` up to but not including `upper`. */
typedef struct weft_box {
  int64_t lower[6];
  int64_t upper[6];
} weft_box;

#endif

#ifdef __cplusplus
extern "C" {
#endif

)";

/// Every part is printed whether or not a kernel needs it, so warnings about what is unused would be noise.
constexpr std::string_view exported_pragmas = R"(
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "Fast math would change the results of these kernels. Compile this file with -fno-fast-math."
#endif
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"
#if defined(__NVCC__)
#pragma nv_diag_suppress 177, 550
#elif defined(__clang__)
#pragma clang fp contract(off)
#define WEFT_INDEPENDENT
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
#define WEFT_INDEPENDENT _Pragma("GCC ivdep")
#else
#pragma STDC FP_CONTRACT OFF
#define WEFT_INDEPENDENT
#endif
#ifdef _OPENMP
#define WEFT_THREADS(directive) _Pragma(#directive)
#else
#define WEFT_THREADS(directive)
#endif
)";

constexpr std::string_view exported_gpu_support = R"(
static inline bool weft_download(void* to, const void* from, size_t bytes, {0}Stream_t stream) {{
  return {0}MemcpyAsync(to, from, bytes, {0}MemcpyDeviceToHost, stream) == {0}Success &&
         {0}StreamSynchronize(stream) == {0}Success;
}}

/* Copies an index list to the host, for the checks. */
static inline bool weft_fetch(const weft_buffer* b, void** first, void** owned, {0}Stream_t stream) {{
  i64 before = 0, bytes = b->size;
  if (b->empty) return true;
  for (int d = 0; d < b->dimensions; ++d) {{
    const i64 reach = b->stride[d] * (b->upper[d] - b->lower[d] - 1) * b->size;
    before += weft_most(-reach, 0), bytes += weft_most(reach, -reach);
  }}
  if (!(*owned = malloc(bytes))) return false;
  *first = (char*)*owned + before;
  return weft_download(*owned, b->data - before, bytes, stream);
}}
)";

void check_exportable(const std::vector<KernelFunction>& functions) {
  if (functions.empty()) fail("there is no kernel to export");
  std::set<std::string> names;
  for (const KernelFunction& function : functions) {
    check_exported_name(function.name());
    if (!names.insert(function.name()).second || !names.insert(function.name() + "_error").second) {
      fail("the exported kernel ", quote(function.name()), " shares a name with another; set 'function_name'");
    }
    if (function.target() != functions[0].target()) {
      fail("kernel ", quote(function.name()), " is for ", function.target(), ", but ", quote(functions[0].name()),
           " is for ", functions[0].target(), "; export them one by one");
    }
  }
}

std::string exported_includes(const std::vector<KernelFunction>& functions) {
  std::set<std::string> headers{"<math.h>", "<stdlib.h>", "<string.h>"};
  for (const KernelFunction& function : functions) {
    for (const std::string& header : function.required_headers()) headers.insert(header);
    if (!function.body().checks.empty()) headers.insert("<stdio.h>");
  }
  std::string text;
  for (const std::string& header : headers) text += "#include " + header + "\n";
  return text;
}

}  // namespace
}  // namespace detail

ExportedSource export_source(const std::vector<KernelFunction>& functions) {
  using namespace detail;
  check_exportable(functions);
  const Target target = functions[0].target();
  const bool on_gpu = target != Target::Cpu;

  // On a GPU the checks run on the host, so the source has two sets of helpers, and the host's are in a namespace.
  Dialect host_dialect = dialect_of(Target::Cpu);
  host_dialect.boolean = "bool";
  Prelude host_prelude(host_dialect);
  Prelude device_prelude(dialect_of(target));
  if (on_gpu) {
    // Both sets work on one struct. It stands outside the namespaces, or each set would find the other by it.
    for (Prelude* prelude : {&host_prelude, &device_prelude}) prelude->define(c_bins_type, "");
  }
  SourceWriter prototypes;
  SourceWriter types;
  SourceWriter host;
  types.line("typedef struct {{ i64 along[{}]; }} weft_shares;", limits::axes);
  for (int number = 0; number < std::ssize(functions); ++number) {
    ExportUnit unit(functions[number], number);
    const bool flush = unit.function().config().flush_denormals;
    const ScalarPrinter on_host(host_prelude, flush);
    print_prototypes(unit, prototypes);
    unit.print_types(on_host, types);
    if (on_gpu) print_gpu_loops(unit, ScalarPrinter(device_prelude, flush), types);
    print_totals(unit, on_host, host);
    on_gpu ? print_gpu_run(unit, host) : print_cpu_run(unit, on_host, host);
    print_plan(unit, on_host, host);
    print_entry(unit, on_host, host);
  }

  const std::array advice{"Compile as C11 without -ffast-math, and link with -lm. With -fopenmp it runs on all cores.",
                          "Compile with hipcc -ffp-contract=off.", "Compile with nvcc --fmad=false."};
  const std::string declarations = concat(exported_types, prototypes.text(), "#ifdef __cplusplus\n}\n#endif\n");
  std::string source = concat("/* Generated by Weft. ", advice.at(static_cast<int>(target)), " */\n",
                              exported_includes(functions), declarations, exported_pragmas, '\n');
  if (on_gpu) {
    if (types.text().find(c_bins_type) != std::string::npos) source += c_bins_definition;
    source += concat("namespace {\n", device_prelude.text(), '\n', types.text(), "}\n\nnamespace weft_host {\n",
                     host_prelude.text(), export_support(), fmt::format(exported_gpu_support, concat(target)), '\n',
                     host.text(), "}\n");
  } else {
    source += concat(host_prelude.text(), export_support(), '\n', types.text(), '\n', host.text());
  }
  return {"/* Generated by Weft. */\n#pragma once\n\n" + declarations, std::move(source)};
}

ExportedSource export_source(const KernelFunction& function) { return export_source(std::vector{function}); }

}  // namespace weft
