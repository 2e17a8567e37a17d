#include "weft/targets/c/export/pieces.hpp"

#include <algorithm>

#include "weft/ir/passes/field_reductions.hpp"

namespace weft::detail {
namespace {

void declare_counts(const Body& pass, SourceWriter& out) {
  for (int axis = 0; axis < pass.rank; ++axis) {
    out.line("const i64 lower{0} = call.lower[{0}], count{0} = (call.upper[{0}] - lower{0} - 1) / {1} + 1;", axis,
             pass.ranges[axis].step);
  }
}

}  // namespace

void print_shares(const Body& pass, const PieceStyle& style, std::int64_t most, std::int64_t fewest,
                  SourceWriter& out) {
  declare_counts(pass, out);
  out.line("weft_shares shares = {{{{0}}}};\ni64 threads = 1, pieces = 1, elements = 1, depth = 1;");
  std::vector<int> reduced;
  for (const int axis : style.axes) {
    if ((reduced_axes(pass) & with_axis(axis)) != 0) {
      reduced.push_back(axis);
      out.line("depth *= count{};", axis);
    } else {
      out.line("threads *= shares.along[{0}] = (count{0} - 1) / {1} + 1;\nelements *= count{0};", axis,
               axis == style.axes.front() ? style.run : 1);
    }
  }
  // Interleaved pieces start with the fastest axis, so that threads read side by side. Others keep their rows whole.
  if (!style.interleaved) std::ranges::reverse(reduced);
  out.line("const i64 wanted = weft_least({} / threads, depth / {});", most, fewest);
  for (const int axis : reduced)
    out.line("pieces *= shares.along[{0}] = weft_most(1, weft_least(wanted / pieces, count{0}));", axis);
  out.line("threads *= pieces;");
  out.line("const size_t words = pieces > 1 ? (size_t)({} * pieces * elements) : 0;", words_of_stores(pass));
}

void open_width_loop(SourceWriter& out) {
  out.line("i64 widest = 1;\nwhile (widest < pieces) widest *= {};", pieces_joined_at_once);
  out.open("for (i64 left = widest; left > 0; left /= {})", pieces_joined_at_once);
  out.line("const i64 width = left == widest ? 0 : left;");
}

void print_exported_piece(const Body& pass, const Addressing& addressing, const PieceStyle& style,
                          const ScalarPrinter& scalars, SourceWriter& out) {
  declare_counts(pass, out);
  out.line("i64 rest = thread;");
  for (const int axis : style.axes)
    out.line("const i64 threads{0} = shares.along[{0}], thread{0} = rest % threads{0};\nrest /= threads{0};", axis);
  print_piece(pass, addressing, style, scalars, out);
}

}  // namespace weft::detail
