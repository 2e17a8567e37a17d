// A thread's share of an axis is the positions from `first<axis>` up to `end<axis>`. Positions count an axis's cells in
// the order in which they run.
#include "weft/targets/gpu/print/thread.hpp"
#include "weft/targets/gpu/print/early_loads.hpp"

#include <algorithm>
#include <array>

#include "weft/ir/passes/carried_loads.hpp"
#include "weft/ir/passes/unroll.hpp"
#include "weft/targets/c/checks.hpp"
#include "weft/targets/gpu/parameters.hpp"
#include "weft/targets/gpu/print/wide_accesses.hpp"

namespace weft::detail {
namespace {

class GpuThreadPrinter {
 public:
  GpuThreadPrinter(const Body& body, const GpuVariant& variant, const ScalarPrinter& scalars, SourceWriter& out)
      : body_(body), variant_(variant), scalars_(scalars), out_(out), type_(gpu_index_type(variant)) {}

  void print() {
    for (int axis = 0; axis < body_.rank; ++axis) declare_share(axis);
    if (!variant_.thread_axes.empty()) print_row_ends();

    const bool tiled = std::ranges::any_of(variant_.tile, [](int cells) { return cells > 1; });
    if (!body_.row_checks.empty() || (!tiled && variant_.walked_axis == no_axis)) {
      print_single_cells();
    } else if (tiled) {
      print_tiles_or_cells();
    } else {
      print_tiles();
    }
  }

 private:
  void print_tiles_or_cells() {
    out_.open("if ({})", tile_fits());
    print_tiles();
    // A walk leaves what is less than a tile.
    if (variant_.walked_axis == no_axis) {
      out_.open_else();
      print_single_cells();
      out_.close();
    } else {
      out_.close();
      print_single_cells();
    }
  }

  [[nodiscard]] bool is_row(int axis) const { return !variant_.thread_axes.empty() && axis == variant_.thread_axes[0]; }
  [[nodiscard]] bool runs_backward(int axis) const { return body_.backward && body_.is_ordered(axis); }
  [[nodiscard]] bool is_split(int axis) const { return variant_.lanes() > 1 && axis == variant_.split_axis(); }
  [[nodiscard]] bool has_loop(int axis) const {
    return body_.is_ordered(axis) || axis == variant_.walked_axis || variant_.tile[axis] > 1;
  }
  [[nodiscard]] std::string times_step(int axis) const {
    return body_.ranges[axis].step == 1 ? "" : fmt::format(" * {}", body_.ranges[axis].step);
  }

  void declare_share(int axis) {
    if (body_.is_ordered(axis)) {
      out_.line("{0} first{1} = 0, end{1} = count{1};", type_, axis);
      return;
    }
    const std::string cells = axis == variant_.walked_axis ? "march" : std::to_string(variant_.tile[axis]);
    out_.line("{0} first{1} = thread{1}{2}{3};", type_, axis, has_loop(axis) ? " * " + cells : "",
              is_row(axis) ? " - skew" : "");
    if (!has_loop(axis)) return;
    out_.line("{0} end{1} = first{1} + {2} < count{1} ? first{1} + {2} : count{1};", type_, axis, cells);
  }

  /// Each edge thread takes one position before or after the whole tiles.
  void print_row_ends() {
    const int axis = variant_.thread_axes.front();
    const int lanes = variant_.lanes();
    const std::string_view skip = gpu_skip_word(variant_);
    if (lanes == 1) {
      out_.line("if (first{} < 0) {};", axis, skip);
      return;
    }
    out_.line("const bool at_edge = thread{} >= edge;", axis);
    out_.open("if (at_edge)");
    out_.line("const i32 slot = (u32)(thread{} - edge) % {};", axis, 2 * lanes);
    out_.line("first{0} = slot < {1} ? slot : tail + slot - {1};\nend{0} = first{0} + 1;", axis, lanes);
    out_.line("if (first{0} >= (slot < {1} ? head : count{0})) {2};", axis, lanes, skip);
    if (variant_.split_axis() != no_axis) {
      out_.line("first{} += (u32)(thread{} - edge) / {};", variant_.split_axis(), axis, 2 * lanes);
    }
    out_.open_else();
    out_.line("if (first{0} < 0 || first{0} + {1} > tail) {2};", axis, lanes, skip);
    out_.close();
  }

  [[nodiscard]] std::string tile_fits() const {
    std::string condition = variant_.lanes() > 1 ? "!at_edge" : "";
    for (int axis = 0; axis < body_.rank; ++axis) {
      if (variant_.tile[axis] == 1 || is_row(axis)) continue;
      condition +=
          fmt::format("{0}first{1} + {2} <= end{1}", condition.empty() ? "" : " && ", axis, variant_.tile[axis]);
    }
    return condition;
  }

  /// The lowest coordinate of `cells` cells from a position on.
  [[nodiscard]] std::string coordinate(int axis, const std::string& position, int cells) const {
    const std::string index =
        runs_backward(axis) ? fmt::format("(count{} - {} - {})", axis, cells, position) : position;
    return fmt::format("lower{} + {}{}", axis, index, times_step(axis));
  }

  static void accumulate_all(const Body& body, CellPrinter& cell) {
    for (int i = 0; i < std::ssize(body.reductions); ++i) cell.accumulate(body.reductions[i], total_name(i));
  }

  void print_tiles() {
    Body tile = body_;
    for (int axis = 0; axis < body_.rank; ++axis) {
      if (variant_.tile[axis] > 1) tile = unroll(tile, axis, variant_.tile[axis]);
      out_.line("{} c{} = {};", type_, axis, coordinate(axis, fmt::format("first{}", axis), variant_.tile[axis]));
    }
    const int axis = variant_.walked_axis;
    if (axis == no_axis) {
      print_tile(tile, {});
      return;
    }

    const std::vector<CarriedLoad> carried = carried_loads(tile, axis);
    start_carrying(tile, carried);
    out_.line("#pragma unroll 1");
    out_.open("for (; first{0} + {1} <= end{0}; first{0} += {1}, c{0} {2}= {3})", axis, variant_.tile[axis],
              runs_backward(axis) ? '-' : '+', tile.ranges[axis].step);
    print_tile(tile, carried);
    out_.close();
  }

  void start_carrying(const Body& tile, const std::vector<CarriedLoad>& carried) {
    std::vector<NodeId> loads;
    for (const CarriedLoad& entry : carried) {
      loads.push_back(entry.load);
      out_.line("{} carried{};", scalars_.prelude().value_type(tile[entry.load].type), entry.load);
    }
    if (loads.empty()) return;
    out_.open_scope();
    CellPrinter cell(tile, variant_.addressing, scalars_, out_);
    WideAccesses(tile, variant_, scalars_.prelude(), cell, out_).load(loads);
    cell.evaluate(loads);
    for (const NodeId load : loads) out_.line("carried{} = {};", load, cell.value(load));
    out_.close();
  }

  void print_tile(const Body& tile, const std::vector<CarriedLoad>& carried) {
    CellPrinter cell(tile, variant_.addressing, scalars_, out_);
    WideAccesses wide(tile, variant_, scalars_.prelude(), cell, out_);
    std::vector<NodeId> roots = effect_roots(tile);
    for (const CarriedLoad& entry : carried) {
      cell.define(entry.load, fmt::format("carried{}", entry.load));
      roots.push_back(entry.source);
    }
    wide.load(roots);
    if (tile.ordered_axes != 0) print_early_loads(tile, roots, cell, scalars_.prelude(), out_);
    cell.evaluate(roots);
    print_checks(tile, cell, scalars_.prelude(), out_);
    wide.store_all();
    accumulate_all(tile, cell);
    for (const CarriedLoad& entry : carried) out_.line("carried{} = {};", entry.load, cell.value(entry.source));
  }

  /// Returns how many braces it has opened.
  int open_fixed_axis(int axis) {
    if (!has_loop(axis)) {
      out_.line("const {} c{} = {};", type_, axis, coordinate(axis, fmt::format("first{}", axis), 1));
      return 0;
    }
    if (variant_.tile[axis] > 1 || axis == variant_.walked_axis) out_.line("#pragma unroll 1");
    out_.open("for ({0} at{1} = first{1}; at{1} < end{1}; at{1} += {2})", type_, axis,
              is_split(axis) ? fmt::format("at_edge ? {} : 1", GpuVariant::edge_split) : "1");
    out_.line("const {} c{} = {};", type_, axis, coordinate(axis, fmt::format("at{}", axis), 1));
    return 1;
  }

  int open_dependent_axis(int axis) {
    const AxisRange& range = body_.ranges[axis];
    out_.open_scope();
    CellPrinter bounds(body_, variant_.addressing, scalars_, out_);
    bounds.evaluate(std::array{range.start, range.stop});
    out_.line("const i64 start{0} = {1} < lower{0} ? {1} + (lower{0} - {1} + {2}) / {3} * {3} : {1};", axis,
              bounds.value(range.start), range.step - 1, range.step);
    out_.line("const i64 stop{0} = {1} < upper{0} ? {1} : upper{0};", axis, bounds.value(range.stop));
    if (body_.is_ordered(axis)) {
      out_.line("const i64 cells{0} = stop{0} > start{0} ? (stop{0} - start{0} - 1) / {1} + 1 : 0;", axis, range.step);
      out_.open("for (i64 at{0} = 0; at{0} < cells{0}; ++at{0})", axis);
      const std::string index = fmt::format(fmt::runtime(body_.backward ? "(cells{0} - 1 - at{0})" : "at{0}"), axis);
      out_.line("const {0} c{1} = start{1} + {2}{3};", type_, axis, index, times_step(axis));
    } else if (is_pinned(body_, axis)) {
      out_.line("const {0} c{1} = lower{1} + first{1};", type_, axis);
      out_.open("if (c{0} >= start{0} && c{0} < stop{0} && (c{0} - start{0}) % {1} == 0)", axis, range.step);
    } else {
      out_.open("if (start{0} + first{0}{1} < stop{0})", axis, times_step(axis));
      out_.line("const {0} c{1} = start{1} + first{1}{2};", type_, axis, times_step(axis));
    }
    return 2;
  }

  void print_single_cells() {
    int braces = 1;
    for (int axis = body_.rank - 1; axis >= 0; --axis) {
      braces += body_.range_varies(axis) == 0 ? open_fixed_axis(axis) : open_dependent_axis(axis);
    }
    out_.open_scope();
    CellPrinter cell(body_, variant_.addressing, scalars_, out_);
    open_row_checks(body_, cell, scalars_.prelude(), out_);
    braces += static_cast<int>(body_.row_checks.size());
    cell.evaluate(effect_roots(body_));
    print_checks(body_, cell, scalars_.prelude(), out_);
    for (const Store& store : body_.stores) cell.store(store);
    accumulate_all(body_, cell);
    out_.close(braces);
  }

  const Body& body_;
  const GpuVariant& variant_;
  const ScalarPrinter& scalars_;
  SourceWriter& out_;
  std::string_view type_;
};

}  // namespace

void print_thread(const Body& body, const GpuVariant& variant, const ScalarPrinter& scalars, SourceWriter& out) {
  GpuThreadPrinter(body, variant, scalars, out).print();
}

}  // namespace weft::detail
