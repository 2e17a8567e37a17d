#include "weft/targets/c/piece_printer.hpp"

#include <algorithm>
#include <ranges>

#include "weft/ir/passes/field_reductions.hpp"
#include "weft/targets/c/checks.hpp"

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
    for (std::size_t i = 0; i < stores_.size(); ++i) out_.line("{} sum{}[{}];", type_of(i), i, run_);
    open_run();
    for (std::size_t i = 0; i < stores_.size(); ++i) {
      out_.line("sum{}[j] = {};", i, scalars_.literal(identity_of(*stores_[i].combine, body_[stores_[i].value].type)));
    }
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
  [[nodiscard]] std::string_view type_of(std::size_t store) const {
    return scalars_.prelude().value_type(body_[stores_[store].value].type);
  }

  [[nodiscard]] std::string partial(std::size_t store, std::string_view piece) const {
    return fmt::format("(({}*)(sums + {} * pieces * elements))[{} * elements + element + j]", type_of(store), store,
                       piece);
  }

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

  void join(std::size_t store, const std::string& value) {
    const std::string sum = fmt::format("sum{}[j]", store);
    out_.line("{} = {};{}", sum,
              scalars_.combine(*stores_[store].combine, body_[stores_[store].value].type, sum, value),
              c_tag_comment(stores_[store].tags));
  }

  void print_gathering() {
    for (const int axis : std::views::reverse(reduced_)) {
      if (axis == reduced_.front() && !style_.loop_hint.empty()) out_.lines(style_.loop_hint);
      if (style_.interleaved) {
        out_.open("for ({0} at{1} = thread{1}; at{1} < count{1}; at{1} += threads{1})", style_.index_type, axis);
      } else {
        out_.line("const {0} end{1} = count{1} * (thread{1} + 1) / threads{1};", style_.index_type, axis);
        out_.open("for ({0} at{1} = count{1} * thread{1} / threads{1}; at{1} < end{1}; ++at{1})", style_.index_type,
                  axis);
      }
      declare_coordinate(axis);
    }
    open_run();
    for (const int axis : kept_) declare_coordinate(axis);
    CellPrinter cell(body_, addressing_, scalars_, out_);
    cell.evaluate(effect_roots(body_));
    print_checks(body_, cell, scalars_.prelude(), out_);
    for (const Store& store : body_.stores) {
      if (!store.combine) cell.store(store);
    }
    for (std::size_t i = 0; i < stores_.size(); ++i) join(i, cell.value(stores_[i].value));
    for (int i = 0; i < std::ssize(body_.reductions); ++i)
      cell.accumulate(body_.reductions[i], std::string(style_.totals) + total_name(i));
    out_.close(static_cast<int>(reduced_.size()) + 1);
  }

  void print_joining() {
    out_.line("const i64 end = pieces < (i64)width * {0} ? pieces : (i64)width * {0};", pieces_joined_at_once);
    out_.open("for (i64 other = piece; other < end; other += width)");
    open_run();
    for (std::size_t i = 0; i < stores_.size(); ++i) {
      out_.line("const {} partial{} = {};", type_of(i), i, partial(i, "other"));
      join(i, fmt::format("partial{}", i));
    }
    out_.close(2);
  }

  void print_results() {
    open_run();
    out_.open("if (pieces > 1 && width != 1)");
    for (std::size_t i = 0; i < stores_.size(); ++i) out_.line("{} = sum{}[j];", partial(i, "piece"), i);
    out_.open_else();
    for (const int axis : kept_) declare_coordinate(axis);
    CellPrinter cell(body_, addressing_, scalars_, out_);
    for (std::size_t i = 0; i < stores_.size(); ++i) {
      const Place& place = body_.places[stores_[i].place];
      for_each_input(place, [&](NodeId subscript) { cell.evaluate(std::array{subscript}); });
      const COperand sum{fmt::format("sum{}[j]", i), body_[stores_[i].value].type};
      const DType type = body_.fields[place.field].dtype;
      out_.line("*({}) = {};", cell.address(place),
                type == sum.type ? sum.text : scalars_.operation(Op::cast, type, std::array{sum}));
    }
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

void print_piece(const Body& pass, const Addressing& addressing, const PieceStyle& style, const ScalarPrinter& scalars,
                 SourceWriter& out) {
  PiecePrinter(pass, addressing, style, scalars, out).print();
}

}  // namespace weft::detail
