// Level l is the state after l steps. In each turn of the walk, level 0 gains the plane z from memory, and level l the
// plane z - l * lag, from the planes around it that level l - 1 holds. A thread keeps those of its own columns in
// registers, and gets other columns through shared memory. Values in the tile's redundant halo are wrong, and never
// stored.
//
// Cells outside the stencil's box keep what their arrays hold: the source's at even levels, the target's at odd ones.
#include "weft/targets/gpu/print/fused_steps.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/program/statement_node.hpp"
#include "weft/targets/c/checks.hpp"

namespace weft::detail {
namespace {

using FusedStream = StencilReach::Stream;

std::int64_t parts_of(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

/// Blocks run in waves, and each computes `overhead` planes in vain.
std::int64_t planes_per_block(std::int64_t planes, std::int64_t tiles, std::int64_t overhead, std::int64_t wave) {
  const auto time = [&](std::int64_t size) {
    return parts_of(tiles * parts_of(planes, size), wave) * (size + overhead);
  };
  std::int64_t best = planes;
  for (std::int64_t cuts = 2; cuts <= std::min(planes, 4 * wave); ++cuts) {
    if (time(parts_of(planes, cuts)) < time(best)) best = parts_of(planes, cuts);
  }
  return best;
}

class FusedPrinter {
 public:
  FusedPrinter(const FixedCall& call, const SteppedStencil& fused, const Schedule& schedule)
      : call_(call),
        body_(call.function->body()),
        cells_(call.invocation.cells),
        fused_(fused),
        reach_(stencil_reach(body_, fused)),
        rows_(schedule.rows_per_thread),
        steps_(schedule.steps()),
        tile_(schedule.shape),
        last_(body_.rank - 1),
        lowest_(-std::max(reach_.below[2], reach_.lag)),
        ahead_(last_ == 2 ? 1 : 4),
        prelude_(dialect_of(call.function->target())),
        scalars_(prelude_, call.function->config().flush_denormals) {}

  FixedKernel print(int multiprocessors) {
    FixedKernel kernel{.block = {static_cast<unsigned>(tile_[0]), static_cast<unsigned>(tile_rows() / rows_), 1}};
    const unsigned threads = kernel.block[0] * kernel.block[1];
    const std::int64_t tiles = tiles_along(0) * (last_ == 2 ? tiles_along(1) : 1);
    const std::int64_t wave = std::int64_t{multiprocessors} * std::max((last_ == 2 ? 512U : 768U) / threads, 1U);
    const std::int64_t overhead = steps_ * (reach_.below[2] + reach_.lag) + 2;
    const std::int64_t planes = tile_[last_] > 0 ? std::min(tile_[last_], cells_.extent(last_))
                                                 : planes_per_block(cells_.extent(last_), tiles, overhead, wave);
    kernel.grid[0] = tiles * parts_of(cells_.extent(last_), planes);

    // Loads that a compiler knows to be of constants would sink below the barriers, and so no longer run ahead.
    std::vector<int> paired;
    for (const FusedStream& stream : reach_.streams)
      paired.insert(paired.end(), {call_.arrays[stream.source], call_.arrays[stream.target]});
    open_fixed_kernel({&call_, 1}, call_.arrays, paired, threads, prelude_, out_);
    addressing_ = declare_fixed_call({&call_, 1}, 0, scalars_, out_);
    declare_columns();
    out_.line("const i32 first = {} + (i32)(blockIdx.x / {}u) * {};", cells_.lower[last_], tiles, planes);
    out_.line("const i32 end = first + {0} < {1} ? first + {0} : {1};", planes, cells_.upper[last_]);
    out_.line("const i32 start = first - {};", steps_ * reach_.below[2]);
    for_each_stream([&](int number, const FusedStream& stream) { declare_stream(number, stream); });
    for (int slot = 0; slot < ahead_; ++slot) print_loads(fmt::format("start + {}", slot), std::to_string(slot));

    // Unrolled, the planes move through the registers by changing names. That takes spare registers.
    const bool has_room = threads <= 512 && body_.fields.size() == 2 * fused_.pairs.size();
    const int turns = std::max(ahead_, has_room ? 2 : 1);
    out_.line("#pragma unroll 1");
    out_.open("for (i32 lap = start; lap < end + {}; lap += {})", steps_ * reach_.lag, turns);
    out_.line("#pragma unroll");
    out_.open("for (i32 turn = 0; turn < {}; ++turn)", turns);
    print_turn();
    out_.close(3);
    kernel.source = prelude_.text() + '\n' + out_.text();
    return kernel;
  }

 private:
  template <class Visit>
  void for_each_stream(const Visit& visit) const {
    for (int number = 0; number < std::ssize(reach_.streams); ++number) visit(number, reach_.streams[number]);
  }

  [[nodiscard]] std::int64_t tile_rows() const { return last_ == 2 ? tile_[1] : 1; }
  [[nodiscard]] std::int64_t tile_cells() const { return tile_[0] * tile_rows(); }
  [[nodiscard]] std::int64_t stored(int axis) const {
    return tile_[axis] - std::int64_t{steps_} * (reach_.below[axis] + reach_.above[axis]);
  }
  [[nodiscard]] std::int64_t tiles_along(int axis) const { return parts_of(cells_.extent(axis), stored(axis)); }
  [[nodiscard]] const Buffer& buffer(const FusedStream& stream) const {
    return call_.invocation.buffers[stream.source];
  }
  [[nodiscard]] std::string_view type(const FusedStream& stream) const {
    return prelude_.value_type(buffer(stream).dtype);
  }

  /// The coordinate that stands for `at` within the box: its image on a periodic axis, and else the nearest.
  [[nodiscard]] std::string within(const Box& box, int axis, const std::string& at) const {
    if (!fused_.periodic[axis])
      return fmt::format("({0} < {1} ? {1} : {0} > {2} ? {2} : {0})", at, box.lower[axis], box.upper[axis] - 1);
    const std::int64_t period = cells_.extent(axis);
    const std::int64_t lift = parts_of(2 * steps_ * (reach_.lag + std::ranges::max(reach_.below)), period) * period;
    return fmt::format("({0} + (i32)((u32)({1} + {2}) % {3}u))", cells_.lower[axis], at, lift - cells_.lower[axis],
                       period);
  }

  [[nodiscard]] std::string is_inside(int axis, const std::string& at) const {
    if (fused_.periodic[axis]) return "true";
    return fmt::format("({0} >= {1} && {0} < {2})", at, cells_.lower[axis], cells_.upper[axis]);
  }

  [[nodiscard]] std::string is_stored(int axis, const std::string& position, const std::string& at) const {
    const int halo = steps_ * reach_.below[axis];
    return fmt::format("{0} >= {1} && {0} < {2} && {3} < {4}", position, halo, halo + stored(axis), at,
                       cells_.upper[axis]);
  }

  void declare_columns() {
    out_.line("const i32 tx = threadIdx.x, ty = threadIdx.y * {}, corner = ty * {} + tx;", rows_, tile_[0]);
    out_.line("const i32 x = {} + (i32)(blockIdx.x % {}u) * {} + tx;", cells_.lower[0] - steps_ * reach_.below[0],
              tiles_along(0), stored(0));
    for (int row = 0; row < rows_; ++row) {
      const std::string y = fmt::format("y{}", row);
      std::string inside = is_inside(0, "x");
      std::string stores = is_stored(0, "tx", "x");
      if (last_ == 2) {
        out_.line("const i32 {} = {} + (i32)(blockIdx.x / {}u % {}u) * {} + ty + {};", y,
                  cells_.lower[1] - steps_ * reach_.below[1], tiles_along(0), tiles_along(1), stored(1), row);
        inside += " && " + is_inside(1, y);
        stores += " && " + is_stored(1, fmt::format("ty + {}", row), y);
      }
      out_.line("const bool inside{0} = {1};\nconst bool stores{0} = {2};", row, inside, stores);
    }
  }

  /// The columns of other threads that a thread reads, as (x, row), each with the lowest plane that it reads there.
  [[nodiscard]] std::map<std::pair<int, int>, int> foreign_columns(const FusedStream& stream) const {
    std::map<std::pair<int, int>, int> columns;
    for (const auto& [offset, load] : stream.loads) {
      for (int row = offset[1]; row < offset[1] + rows_; ++row) {
        if (is_own(offset[0], row)) continue;
        int& lowest = columns.try_emplace({offset[0], row}, offset[2]).first->second;
        lowest = std::min(lowest, offset[2]);
      }
    }
    return columns;
  }

  [[nodiscard]] bool is_own(int x, int row) const { return x == 0 && row >= 0 && row < rows_; }

  /// The register of a level's value. The plane counts from the one that the next level gains in this turn.
  static std::string held(int level, int stream, int x, int row, int plane) {
    std::string name = fmt::format("level{}_{}_x{}_y{}_z{}", level, stream, x, row, plane);
    std::ranges::replace(name, '-', 'm');
    return name;
  }

  /// Calls `visit` with the register of each carried value of a level, and with the one that it takes over from.
  template <class Visit>
  void for_each_carried(int level, int number, const FusedStream& stream, const Visit& visit) const {
    const auto walk = [&](int x, int row, int lowest, int newest) {
      for (int plane = lowest; plane < newest; ++plane)
        visit(held(level, number, x, row, plane), held(level, number, x, row, plane + 1));
    };
    for (int row = 0; row < rows_; ++row) walk(0, row, lowest_, reach_.lag);
    for (const auto& [column, lowest] : foreign_columns(stream))
      walk(column.first, column.second, lowest, *stream.shared_plane);
  }

  void declare_stream(int number, const FusedStream& stream) {
    const Buffer& array = buffer(stream);
    for (int row = 0; row < rows_; ++row) {
      std::string offset = fmt::format("{} - {}", within(array.box, 0, "x"), array.box.lower[0]);
      if (last_ == 2) {
        offset += fmt::format(" + ({} - {}) * {}", within(array.box, 1, fmt::format("y{}", row)), array.box.lower[1],
                              array.strides[1]);
      }
      out_.line("const u32 offset{}_{} = {};", number, row, offset);
      out_.line("{0} source{1}_{2}[{3}], fixed{1}_{2}[{3}] = {{}};", type(stream), number, row, ahead_);
    }
    if (stream.shared_plane)
      out_.line("__shared__ {} shared{}[{}];", Prelude::element_type(array.dtype), number, steps_ * tile_cells());
    for (int level = 0; level < steps_; ++level) {
      for_each_carried(level, number, stream, [&](const std::string& name, const std::string&) {
        out_.line("{} {} = 0;", type(stream), name);
      });
    }
  }

  [[nodiscard]] std::string element(int field, int number, int row, const std::string& z) const {
    const FusedStream& stream = reach_.streams[number];
    const Buffer& array = buffer(stream);
    std::int64_t component = 0;
    for (int d = 0; d < stream.component.size(); ++d) component += stream.component[d] * array.strides[body_.rank + d];
    if (addressing_.narrow && array.strides[last_] > 0) {
      return fmt::format("({} + {})[offset{}_{} + (u32)({} - {}) * {}u]", pointer_name(body_, field), component, number,
                         row, z, array.box.lower[last_], array.strides[last_]);
    }
    return fmt::format("({} + ({} + (i64)({} - {}) * {}))[offset{}_{}]", pointer_name(body_, field), component, z,
                       array.box.lower[last_], array.strides[last_], number, row);
  }

  /// Starts to load what levels 0 and 1 need in the turn of plane `z`.
  void print_loads(const std::string& z, const std::string& slot) {
    out_.open_scope();
    out_.line("const i32 even = {}, odd = even - {};", z, reach_.lag);
    for_each_stream([&](int number, const FusedStream& stream) {
      const std::string plane = within(buffer(stream).box, last_, "even");
      for (int row = 0; row < rows_; ++row)
        out_.line("source{}_{}[{}] = {};", number, row, slot, element(stream.source, number, row, plane));
    });
    out_.open("if (!(inside0 && inside{} && {}))", rows_ - 1, is_inside(last_, "odd"));
    for_each_stream([&](int number, const FusedStream& stream) {
      const std::string plane = within(buffer(stream).box, last_, "odd");
      for (int row = 0; row < rows_; ++row)
        out_.line("fixed{}_{}[{}] = {};", number, row, slot, element(stream.target, number, row, plane));
    });
    out_.close(2);
  }

  /// Beyond its tile's edge, a thread of the halo may read any element.
  [[nodiscard]] std::string shared_element(int level, int number, int x, int row) const {
    const std::int64_t shift = level * tile_cells() + row * tile_[0] + x;
    const std::int64_t highest = steps_ * tile_cells() - 1;
    const std::int64_t last_corner = tile_cells() - 1 - (rows_ - 1) * tile_[0];
    const std::string at = fmt::format("corner + {}", shift);
    if (shift < 0) return fmt::format("shared{0}[{1} < 0 ? 0 : {1}]", number, at);
    if (last_corner + shift > highest) return fmt::format("shared{0}[{1} > {2} ? {2} : {1}]", number, at, highest);
    return fmt::format("shared{}[{}]", number, at);
  }

  void print_turn() {
    const std::string slot = fmt::format("turn % {}", ahead_);
    out_.line("const i32 z = lap + turn;");
    for_each_stream([&](int number, const FusedStream& stream) {
      for (int row = 0; row < rows_; ++row) {
        out_.line("const {} {} = source{}_{}[{}];", type(stream), held(0, number, 0, row, reach_.lag), number, row,
                  slot);
        out_.line("const {0} kept{1}_{2} = fixed{1}_{2}[{3}];", type(stream), number, row, slot);
      }
    });
    print_loads(fmt::format("z + {}", ahead_), slot);
    out_.line("__syncthreads();");
    for (int level = 1; level <= steps_; ++level) print_level(level);

    out_.line("__syncthreads();");
    for (int level = 0; level < steps_; ++level) {
      for_each_stream([&](int number, const FusedStream& stream) {
        for (int row = 0; stream.shared_plane && row < rows_; ++row) {
          out_.line("{} = {};", shared_element(level, number, 0, row),
                    held(level, number, 0, row, *stream.shared_plane + 1));
        }
        for_each_carried(level, number, stream,
                         [&](const std::string& name, const std::string& next) { out_.line("{} = {};", name, next); });
      });
    }
  }

  void print_level(int level) {
    out_.line("const i32 z{} = z - {};", level, level * reach_.lag);
    for_each_stream([&](int number, const FusedStream& stream) {
      for (const auto& [column, lowest] : foreign_columns(stream)) {
        out_.line("const {} {} = {};", type(stream),
                  held(level - 1, number, column.first, column.second, *stream.shared_plane),
                  shared_element(level - 1, number, column.first, column.second));
      }
      for (int row = 0; level < steps_ && row < rows_; ++row)
        out_.line("{} {};", type(stream), held(level, number, 0, row, reach_.lag));
    });
    for (int row = 0; row < rows_; ++row) print_cell(level, row);
  }

  void print_cell(int level, int row) {
    const std::string z = fmt::format("z{}", level);
    out_.open_scope();
    out_.line("const i32 c0 = {}, c{} = {};", within(cells_, 0, "x"), last_, within(cells_, last_, z));
    if (last_ == 2) out_.line("const i32 c1 = {};", within(cells_, 1, fmt::format("y{}", row)));
    for (int i = 0; i < std::ssize(body_.inputs); ++i) {
      if (body_.inputs[i].symbol && body_.inputs[i].symbol->same_as(time_step_symbol()))
        out_.line("const i64 {} = symbol0_{} + {} * tick;", input_name(body_, i), i, level - 1);
    }
    CellPrinter cell(body_, addressing_, scalars_, out_);
    for_each_stream([&](int number, const FusedStream& stream) {
      for (const auto& [at, load] : stream.loads) cell.define(load, held(level - 1, number, at[0], row + at[1], at[2]));
    });
    cell.evaluate(effect_roots(body_));
    // The cells that the block stores in the end are right at every level.
    print_checks(body_, cell, prelude_, out_, fmt::format("stores{0} && {1} >= first && {1} < end", row, z));
    for_each_stream([&](int number, const FusedStream& stream) {
      if (level == steps_) {
        out_.line("if (stores{0} && {1} >= first && {1} < end) {2} = {3};", row, z,
                  element(stream.target, number, row, z), cell.value(stream.value));
        return;
      }
      const std::string outside =
          level == 1 ? fmt::format("kept{}_{}", number, row) : held(level - 2, number, 0, row, -reach_.lag);
      out_.line("{} = inside{} && {} ? {} : {};", held(level, number, 0, row, reach_.lag), row, is_inside(last_, z),
                cell.value(stream.value), outside);
    });
    out_.close();
  }

  const FixedCall& call_;
  const Body& body_;
  const Box& cells_;
  const SteppedStencil& fused_;
  StencilReach reach_;
  int rows_;
  int steps_;
  const Index& tile_;
  int last_;    // the axis of the walk
  int lowest_;  // of the planes that a thread holds of its own columns
  int ahead_;   // turns from a load to its use
  Prelude prelude_;
  ScalarPrinter scalars_;
  Addressing addressing_;
  SourceWriter out_;
};

}  // namespace

bool can_fuse_steps(const FixedCall& call, const SteppedStencil& fused) {
  constexpr std::int64_t limit = 1 << 29;
  const int rank = call.invocation.cells.rank();
  return std::ranges::all_of(stencil_reach(call.function->body(), fused).streams, [&](const FusedStream& stream) {
    const Buffer& source = call.invocation.buffers[stream.source];
    const Buffer& target = call.invocation.buffers[stream.target];
    return source.box == target.box && source.strides == target.strides && source.strides[0] == 1 &&
           std::ranges::min(source.box.lower) > -limit && std::ranges::max(source.box.upper) < limit &&
           (rank == 2 || (source.strides[1] > 0 && source.strides[1] < limit / source.box.extent(1)));
  });
}

FixedKernel print_fused_steps(const FixedCall& call, const SteppedStencil& fused, const Schedule& schedule,
                              int multiprocessors) {
  return FusedPrinter(call, fused, schedule).print(multiprocessors);
}

}  // namespace weft::detail
