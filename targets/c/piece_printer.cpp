#include "weft/targets/c/piece_printer.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/passes/field_reductions.hpp"
#include "weft/targets/c/checks.hpp"
#include "weft/targets/c/total_printer.hpp"

namespace weft::detail {
namespace {

class PiecePrinter {
 public:
  PiecePrinter(const Body& pass, const Addressing& addressing, const PieceStyle& style, const ScalarPrinter& scalars,
               SourceWriter& out)
      : body_(pass),
        stores_(reducing_stores(pass)),
        addressing_(addressing),
        style_(style),
        scalars_(scalars),
        out_(out) {
    for (const int axis : style.axes) ((reduced_axes(pass) & with_axis(axis)) != 0 ? reduced_ : kept_).push_back(axis);
    if (!kept_.empty() && kept_.front() == style.axes.front()) run_ = style.run;
  }

  void print() {
    declare_numbers();
    for (std::size_t i = 0; i < stores_.size(); ++i) out_.line("{} sum{}[{}];", total_of(i).type(), i, run_);
    open_run();
    for (std::size_t i = 0; i < stores_.size(); ++i) out_.line("{} = {};", sum_name(i), total_of(i).empty());
    out_.close();
    out_.open("if (width == 0)");
    print_gathering();
    out_.close();
    out_.open("if (piece < width)");
    print_joining();
    out_.close();
    out_.open("if (width == 0 || piece < width)");
    print_results();
    out_.close();
  }

 private:
  [[nodiscard]] TotalPrinter total_of(std::size_t store) const {
    return {*stores_[store].combine, body_[stores_[store].value].type, scalars_};
  }

  static std::string sum_name(std::size_t store) { return fmt::format("sum{}[j]", store); }

  /// Where the first word of a partial result is. The others follow `partial_stride` apart.
  [[nodiscard]] std::string partial(std::size_t store, std::string_view piece) const {
    int words = 0;
    for (std::size_t earlier = 0; earlier < store; ++earlier) words += total_of(earlier).words();
    return fmt::format("sums + ({} * pieces + {}) * elements + element + j", words, piece);
  }
  static constexpr const char* partial_stride = "pieces * elements";

  void declare_numbers() {
    out_.line("i64 piece = 0, pieces = 1, element = 0, elements = 1;");
    for (const int axis : reduced_) out_.line("piece += thread{0} * pieces, pieces *= threads{0};", axis);
    for (const int axis : kept_) {
      out_.line("const {0} at{1} = thread{1} * {2};", style_.index_type, axis, axis == kept_.front() ? run_ : 1);
      out_.line("element += at{0} * elements, elements *= count{0};", axis);
    }
    if (run_ == 1) {
      out_.line("const int run = 1;");
    } else {
      out_.line("const int run = count{0} - at{0} < {1} ? (int)(count{0} - at{0}) : {1};", kept_.front(), run_);
    }
  }

  void open_run() { out_.open("for (int j = 0; j < run; ++j)"); }

  void declare_coordinate(int axis) {
    out_.line("const {0} c{1} = lower{1} + (at{1}{2}) * {3};", style_.index_type, axis,
              !kept_.empty() && axis == kept_.front() ? " + j" : "", body_.ranges[axis].step);
  }

  void add(std::size_t store, const std::string& term) {
    out_.line("{}{}", total_of(store).add(sum_name(store), term), c_tag_comment(stores_[store].tags));
  }

  /// `take` is given the term of each reducing store.
  template <class Take>
  void print_cells(const Take& take) {
    declare_coordinate(reduced_.front());
    open_run();
    for (const int axis : kept_) declare_coordinate(axis);
    CellPrinter cell(body_, addressing_, scalars_, out_);
    cell.evaluate(effect_roots(body_));
    print_checks(body_, cell, scalars_.prelude(), out_);
    for (const Store& store : body_.stores) {
      if (!store.combine) cell.store(store);
    }
    for (std::size_t i = 0; i < stores_.size(); ++i) take(i, cell.value(stores_[i].value));
    for (int i = 0; i < std::ssize(body_.reductions); ++i)
      cell.accumulate(body_.reductions[i], std::string(style_.totals) + total_name(i));
    out_.close();
  }

  /// No load moves above the branch of a binned sum, so the terms of several turns are computed before any is added.
  void print_batches(int axis) {
    out_.open("while (count{0} - at{0} > {1} * threads{0})", axis, style_.unrolled - 1);
    for (std::size_t i = 0; i < stores_.size(); ++i)
      out_.line("{} terms{}[{}];", scalars_.prelude().value_type(body_[stores_[i].value].type), i, style_.unrolled);
    out_.line("#pragma unroll");
    out_.open("for (int k = 0; k < {0}; ++k, at{1} += threads{1})", style_.unrolled, axis);
    print_cells([&](std::size_t store, const std::string& term) { out_.line("terms{}[k] = {};", store, term); });
    out_.close();
    out_.line("#pragma unroll");
    out_.open("for (int k = 0, j = 0; k < {}; ++k)", style_.unrolled);
    for (std::size_t i = 0; i < stores_.size(); ++i) add(i, fmt::format("terms{}[k]", i));
    out_.close(2);
  }

  void open_reduced_loop(int axis) {
    if (!style_.interleaved) {
      out_.line("const {0} end{1} = count{1} * (thread{1} + 1) / threads{1};", style_.index_type, axis);
      out_.open("for ({0} at{1} = count{1} * thread{1} / threads{1}; at{1} < end{1}; ++at{1})", style_.index_type,
                axis);
      return;
    }
    out_.line("{0} at{1} = thread{1};", style_.index_type, axis);
    if (axis == reduced_.front() && style_.unrolled > 0) {
      const bool batches =
          style_.unrolled > 1 && std::ranges::count(stores_, std::optional(Combine::binned_sum), &Store::combine) > 0;
      if (batches) print_batches(axis);
      out_.line("#pragma unroll {}", batches ? 1 : style_.unrolled);
    }
    out_.open("for (; at{0} < count{0}; at{0} += threads{0})", axis);
  }

  void print_gathering() {
    for (const int axis : std::views::reverse(reduced_)) {
      open_reduced_loop(axis);
      if (axis != reduced_.front()) declare_coordinate(axis);
    }
    print_cells([&](std::size_t store, const std::string& term) { add(store, term); });
    out_.close(static_cast<int>(reduced_.size()));
  }

  void print_joining() {
    out_.line("const i64 end = pieces < (i64)width * {0} ? pieces : (i64)width * {0};", pieces_joined_at_once);
    out_.open("for (i64 other = piece; other < end; other += width)");
    open_run();
    for (std::size_t i = 0; i < stores_.size(); ++i) {
      const TotalPrinter total = total_of(i);
      out_.line("const {} partial{} = {};", total.type(), i, total.load(partial(i, "other"), partial_stride));
      out_.lines(total.join(sum_name(i), fmt::format("partial{}", i)));
    }
    out_.close(2);
  }

  void print_result(std::size_t store, CellPrinter& cell) {
    const Place& place = body_.places[stores_[store].place];
    for_each_input(place, [&](NodeId subscript) { cell.evaluate(std::array{subscript}); });
    const TotalPrinter total = total_of(store);
    const std::string address = cell.address(place);
    if (stores_[store].into_bins) {
      Place second = place;
      ++second.subscripts.back().offset;
      out_.lines(total.store(sum_name(store), fmt::format("(u64*)({})", address),
                             fmt::format("({}) - ({})", cell.address(second), address)));
      return;
    }
    const COperand result{fmt::format("result{}", store), body_[stores_[store].value].type};
    out_.line("const {} {} = {};", scalars_.prelude().value_type(result.type), result.text,
              total.result(sum_name(store)));
    const DType type = body_.fields[place.field].dtype;
    out_.line("*({}) = {};", address,
              type == result.type ? result.text : scalars_.operation(Op::cast, type, std::array{result}));
  }

  void print_results() {
    open_run();
    out_.open("if (pieces > 1 && width != 1)");
    for (std::size_t i = 0; i < stores_.size(); ++i)
      out_.lines(total_of(i).store(sum_name(i), partial(i, "piece"), partial_stride));
    out_.open_else();
    for (const int axis : kept_) declare_coordinate(axis);
    CellPrinter cell(body_, addressing_, scalars_, out_);
    for (std::size_t i = 0; i < stores_.size(); ++i) print_result(i, cell);
    out_.close(2);
  }

  const Body& body_;
  std::vector<Store> stores_;
  const Addressing& addressing_;
  const PieceStyle& style_;
  const ScalarPrinter& scalars_;
  SourceWriter& out_;
  std::vector<int> reduced_;
  std::vector<int> kept_;
  int run_ = 1;
};

}  // namespace

std::vector<std::int64_t> joining_widths(std::int64_t pieces) {
  std::vector<std::int64_t> widths;
  for (std::int64_t width = 1; width < pieces; width *= pieces_joined_at_once) widths.push_back(width);
  std::ranges::reverse(widths);
  return widths;
}

int words_of_stores(const Body& body) {
  int words = 0;
  for (const Store& store : reducing_stores(body)) words += words_of_total(*store.combine);
  return words;
}

void print_piece(const Body& pass, const Addressing& addressing, const PieceStyle& style, const ScalarPrinter& scalars,
                 SourceWriter& out) {
  PiecePrinter(pass, addressing, style, scalars, out).print();
}

}  // namespace weft::detail
