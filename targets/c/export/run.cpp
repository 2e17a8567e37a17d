// K_run: the loops, for OpenMP or for a grid of GPU threads.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "weft/ir/core/message.hpp"
#include "weft/ir/passes/field_reductions.hpp"
#include "weft/targets/c/export/pieces.hpp"
#include "weft/targets/c/export/unit.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {
namespace {

/// A reduction is cut into this many parts whatever the thread count, so that a product too always has the same bits.
constexpr int cpu_parts = 64;
constexpr int gpu_block = 256;
constexpr int gpu_reducing_grid = 256;

void print_exported_cell(const Body& body, CellPrinter& cell) {
  cell.evaluate(effect_roots(body));
  for (const Store& store : body.stores) cell.store(store);
  for (int i = 0; i < std::ssize(body.reductions); ++i) cell.accumulate(body.reductions[i], "own." + total_name(i));
}

/// One order of the loops, and the strides that it takes to be 1.
struct LoopNest {
  std::vector<int> axes;  ///< the outermost first
  Addressing addressing;
  std::string condition;
};

LoopNest nest_with_innermost(const ExportUnit& unit, bool last_axis_innermost) {
  const Body& body = unit.body();
  LoopNest nest{.axes = {}, .addressing = {.unit_dimensions = std::vector(body.fields.size(), -1)}, .condition = {}};
  for (int k = 0; k < body.rank; ++k) nest.axes.push_back(last_axis_innermost ? k : body.rank - 1 - k);
  for (int number = 0; number < std::ssize(body.fields) && body.rank > 0 && !body.index_list; ++number) {
    const FieldUse& use = body.fields[number];
    for (int d = 0; use.by_offset && d < use.field.rank(); ++d) {
      if (kernel_axis(use.field, d) != nest.axes.back()) continue;
      nest.addressing.unit_dimensions[number] = d;
      nest.condition += concat(nest.condition.empty() ? "" : " && ", stride_name(number, d), " == 1");
    }
  }
  return nest;
}

void share_next_loop(const ExportUnit& unit, SourceWriter& out) {
  const std::optional<CpuOptimConfig>& overrides = unit.function().config().cpu_optim;
  out.line("WEFT_THREADS(omp parallel for schedule(static) {})",
           overrides && overrides->threads ? concat("num_threads(", *overrides->threads, ')') : "if (many)");
}

/// The loops of one of `reduction_passes`.
void print_gathering_nest(ExportUnit& unit, const Body& pass, const LoopNest& nest, const ScalarPrinter& scalars,
                          SourceWriter& out) {
  constexpr int elements_side_by_side = 512;
  constexpr int fewest_cells = 256;
  const PieceStyle style{.axes = {nest.axes.rbegin(), nest.axes.rend()},
                         .interleaved = false,
                         .run = elements_side_by_side,
                         .totals = "own."};
  out.open_scope();
  print_shares(pass, style, cpu_parts, fewest_cells, out);
  out.line("u64* const sums = words ? (u64*)malloc(words * sizeof(u64)) : NULL;");
  out.line("if (words && !sums) return {};", unit.status("there is not enough memory for the partial results"));
  open_width_loop(out);
  share_next_loop(unit, out);
  out.open("for (int part = 0; part < {}; ++part)", cpu_parts);
  if (!pass.reductions.empty()) out.line("{} own = parts[part];", unit.name("totals"));
  out.open("for (i64 thread = threads * part / {0}; thread < threads * (part + 1) / {0}; ++thread)", cpu_parts);
  print_exported_piece(pass, nest.addressing, style, scalars, out);
  out.close();
  if (!pass.reductions.empty()) out.line("parts[part] = own;");
  out.close(2);
  out.line("free(sums);");
  out.close();
}

void print_nest(ExportUnit& unit, const LoopNest& nest, const ScalarPrinter& scalars, SourceWriter& out) {
  const Body& body = unit.body();
  if (body.reduces_into_field) {
    for (const Body& pass : reduction_passes(body)) print_gathering_nest(unit, pass, nest, scalars, out);
    return;
  }
  const bool reduces = !body.reductions.empty();
  const bool adds = std::ranges::any_of(body.stores, &Store::atomic_add);
  const auto shared = std::ranges::find_if(nest.axes, [&](int axis) { return !body.is_ordered(axis); });
  // Threads would meet once for each short row if they shared the innermost loop of several.
  const bool threaded = shared != nest.axes.end() && (shared + 1 != nest.axes.end() || body.rank == 1);

  CellPrinter cell(body, nest.addressing, scalars, out);
  if (reduces && !threaded) out.line("{} own = parts[0];", unit.name("totals"));
  for (const int axis : nest.axes) {
    print_axis_range(body, axis, cell, out);
    std::string first = "0";
    std::string last = concat("count", axis);
    if (threaded && axis == *shared) {
      share_next_loop(unit, out);
      if (reduces) {
        out.open("for (int part = 0; part < {}; ++part)", cpu_parts);
        out.line("{} own = parts[part];", unit.name("totals"));
        first = fmt::format("{} * part / {}", last, cpu_parts);
        last = fmt::format("{} * (part + 1) / {}", last, cpu_parts);
      }
    } else if (axis == nest.axes.back() && !body.is_ordered(axis) && !adds && !reduces) {
      out.line("WEFT_INDEPENDENT");
    }
    open_axis_loop(body, axis, first, last, out);
  }
  print_exported_cell(body, cell);
  for (const int axis : std::views::reverse(nest.axes)) {
    out.close();
    if (!reduces || !threaded || axis != *shared) continue;
    out.line("parts[part] = own;");
    out.close();
  }
  if (reduces && !threaded) out.line("parts[0] = own;");
}

/// How many threads an axis takes. Where its range moves, each coordinate has one, which may find nothing to do.
std::string threads_along(const Body& body, int axis) {
  const std::int64_t step = body.range_varies(axis) == 0 ? body.ranges[axis].step : 1;
  return fmt::format("((call.upper[{0}] - call.lower[{0}] - 1) / {1} + 1)", axis, step);
}

PieceStyle style_on_gpu(const Body& pass) {
  PieceStyle style{.axes = std::vector<int>(pass.rank), .totals = "own."};
  std::iota(style.axes.begin(), style.axes.end(), 0);
  return style;
}

void print_gpu_cell(const Body& body, const ScalarPrinter& scalars, SourceWriter& out) {
  out.line("i64 rest = thread;");
  for (int axis = 0; axis < body.rank; ++axis) {
    if (body.is_ordered(axis)) continue;
    out.line("const i64 c{0} = lower[{0}] + rest % {1} * {2};", axis, threads_along(body, axis),
             body.range_varies(axis) == 0 ? body.ranges[axis].step : 1);
    out.line("rest /= {};", threads_along(body, axis));
  }
  const Addressing addressing;
  CellPrinter cell(body, addressing, scalars, out);
  int scopes = 0;
  for (int axis = body.rank - 1; axis >= 0; --axis) {
    if (!body.is_ordered(axis) && body.range_varies(axis) == 0) continue;
    print_axis_range(body, axis, cell, out);
    if (body.is_ordered(axis)) {
      open_axis_loop(body, axis, "0", concat("count", axis), out);
    } else {
      out.open("if (c{0} >= begin{0} && c{0} < end{0} && (c{0} - begin{0}) % {1} == 0)", axis, body.ranges[axis].step);
    }
    ++scopes;
  }
  print_exported_cell(body, cell);
  out.close(scopes);
}

void print_joins(const Body& body, const std::string& totals, const std::string& others, const ScalarPrinter& scalars,
                 SourceWriter& out) {
  for (int i = 0; i < std::ssize(body.reductions); ++i)
    out.lines(TotalPrinter(body, body.reductions[i], scalars).join(totals + total_name(i), others + total_name(i)));
}

/// One block, whose threads each join their parts of all blocks, so that the host fetches few.
void print_gpu_fold(const ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  out.open("static __global__ void __launch_bounds__({}) {}({}* parts, unsigned blocks)", gpu_block, unit.name("fold"),
           unit.name("totals"));
  out.line("{} own = parts[threadIdx.x];", unit.name("totals"));
  out.open("for (unsigned block = 1; block < blocks; ++block)");
  out.line("const {} other = parts[block * {} + threadIdx.x];", unit.name("totals"), gpu_block);
  print_joins(unit.body(), "own.", "other.", scalars, out);
  out.close();
  out.line("parts[threadIdx.x] = own;");
  out.close();
}

void print_launch(Target target, const std::string& kernel, std::string_view blocks, const std::string& arguments,
                  SourceWriter& out) {
  if (target == Target::Hip) {
    out.line("if (fine) hipLaunchKernelGGL({}, dim3({}), dim3({}), 0, stream, {});", kernel, blocks, gpu_block,
             arguments);
  } else {
    out.line("if (fine) {}<<<{}, {}, 0, stream>>>({});", kernel, blocks, gpu_block, arguments);
  }
  out.line("fine &= {0}GetLastError() == {0}Success;", concat(target));
}

/// Clears `fine` if it fails.
void print_gpu_launch(const ExportUnit& unit, const Body& body, int number, SourceWriter& out) {
  const Target target = unit.function().target();
  const std::string api = concat(target);
  const std::string totals = unit.name("totals");
  const bool reduces = !body.reductions.empty();
  const bool gathers = body.reduces_into_field;

  if (gathers) {
    print_shares(body, style_on_gpu(body), most_gathering_threads, fewest_gathered_cells, out);
    out.line("u64* sums = NULL;");
    out.line("if (words) fine = {0}Malloc((void**)&sums, words * sizeof(u64)) == {0}Success;", api);
  } else {
    out.line("i64 threads = 1;");
    for (int axis = 0; axis < body.rank; ++axis) {
      if (!body.is_ordered(axis)) out.line("threads *= {};", threads_along(body, axis));
    }
  }
  out.line("const unsigned blocks = (unsigned)weft_least((threads - 1) / {} + 1, {});", gpu_block,
           reduces ? gpu_reducing_grid : 1 << 23);
  out.line("{}* parts = NULL;", totals);
  if (reduces) {
    out.line("const size_t count = {}, bytes = count * sizeof({});", gpu_block, totals);
    out.line("fine = fine && {0}Malloc((void**)&parts, blocks * bytes) == {0}Success;", api);
  }
  if (gathers) open_width_loop(out);
  const std::string loops = concat(unit.name("loops"), number);
  const std::string arguments = concat("call, threads, *totals, parts", gathers ? ", shares, sums, width" : "");
  print_launch(target, loops, "blocks", arguments, out);
  if (gathers) out.close();
  if (reduces) {
    print_launch(target, unit.name("fold"), "1", "parts, blocks", out);
    out.line("{0}* const fetched = ({0}*)malloc(bytes);", totals);
    out.line("fine = fine && fetched && weft_download(fetched, parts, bytes, stream);");
    out.line("for (size_t i = 0; fine && i < count; ++i) {}(totals, &fetched[i]);", unit.name("join"));
    out.line("free(fetched);");
    out.line("fine &= {0}Free(parts) == {0}Success;", api);
  }
  // Freeing waits for the kernels.
  if (gathers) out.line("if (sums) fine &= {0}Free(sums) == {0}Success;", api);
}

}  // namespace

void print_totals(const ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  const Body& body = unit.body();
  if (body.reductions.empty()) return;
  out.open("static void {}({}* a)", unit.name("start"), unit.name("totals"));
  for (int i = 0; i < std::ssize(body.reductions); ++i) {
    out.line("a->{} = {};", total_name(i), TotalPrinter(body, body.reductions[i], scalars).empty());
  }
  out.close();
  out.open("static void {0}({1}* a, const {1}* b)", unit.name("join"), unit.name("totals"));
  print_joins(body, "a->", "b->", scalars, out);
  out.close();
}

void print_cpu_run(ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  const Body& body = unit.body();
  out.open("static int {}({} call, {}* totals)", unit.name("run"), unit.name("call"), unit.name("totals"));
  unit.unpack(scalars.prelude(), out);
  out.line("double cells = 1;");
  out.line("for (int a = 0; a < {}; ++a) cells *= (double)(upper[a] - lower[a]);", body.rank);
  out.line("const int many = cells >= 32768;");
  if (!body.reductions.empty()) {
    out.line("{} parts[{}];", unit.name("totals"), cpu_parts);
    out.line("for (int part = 0; part < {}; ++part) parts[part] = *totals;", cpu_parts);
  }
  // Fortran's order, then C's, then any strides. The first two are what compilers can vectorize.
  std::vector nests{nest_with_innermost(unit, false)};
  if (body.rank > 1 && !body.has_dependent_range()) {
    nests.push_back(nest_with_innermost(unit, true));
  }
  const LoopNest general{nests[0].axes, {}, {}};
  std::erase_if(nests, [](const LoopNest& nest) { return nest.condition.empty(); });
  for (const LoopNest& nest : nests) {
    out.open("if ({})", nest.condition);
    print_nest(unit, nest, scalars, out);
    out.close();
    out.line("else");
  }
  out.open_scope();
  print_nest(unit, general, scalars, out);
  out.close();
  if (!body.reductions.empty()) {
    out.line("for (int part = 0; part < {}; ++part) {}(totals, &parts[part]);", cpu_parts, unit.name("join"));
  }
  out.line("return 0;");
  out.close();
}

void print_gpu_loops(const ExportUnit& unit, const ScalarPrinter& scalars, SourceWriter& out) {
  if (!unit.body().reductions.empty()) print_gpu_fold(unit, scalars, out);
  int number = 0;
  for (const Body& body : reduction_passes(unit.body())) {
    out.open("static __global__ void __launch_bounds__({0}) {1}{2}({3} call, i64 threads, {4} own, {4}* parts{5})",
             gpu_block, unit.name("loops"), number++, unit.name("call"), unit.name("totals"),
             body.reduces_into_field ? ", weft_shares shares, u64* sums, i64 width" : "");
    unit.unpack(scalars.prelude(), out);
    out.line("const i64 first = (i64)blockIdx.x * {} + threadIdx.x;", gpu_block);
    out.open("for (i64 thread = first; thread < threads; thread += (i64)gridDim.x * {})", gpu_block);
    body.reduces_into_field ? print_exported_piece(body, {}, style_on_gpu(body), scalars, out)
                            : print_gpu_cell(body, scalars, out);
    out.close();
    if (!body.reductions.empty()) out.line("{}parts[first] = own;", body.reduces_into_field ? "if (width == 0) " : "");
    out.close();
  }
}

void print_gpu_run(ExportUnit& unit, SourceWriter& out) {
  const std::string api = concat(unit.function().target());
  out.open("static int {}({} call, {}* totals, {}Stream_t stream)", unit.name("run"), unit.name("call"),
           unit.name("totals"), api);
  out.line("bool fine = true;");
  int number = 0;
  for (const Body& pass : reduction_passes(unit.body())) {
    out.open("if (fine)");
    print_gpu_launch(unit, pass, number++, out);
    out.close();
  }
  out.line("if (fine && !stream) fine = {0}StreamSynchronize(stream) == {0}Success;", api);
  out.line("return fine ? 0 : {};", unit.status("the GPU's runtime reported an error, or memory ran out"));
  out.close();
}

}  // namespace weft::detail
