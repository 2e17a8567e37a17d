#include "weft/dsl/adjoint/scatter.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "weft/dsl/functions.hpp"
#include "weft/dsl/operators.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/interpret/evaluator.hpp"
#include "weft/ir/program/stage_function.hpp"

namespace weft::detail::adjoint {
namespace {

std::variant<Symbol, Field> target_for(std::string name, const Box& box, Varies kept) {
  if (kept == 0) return Symbol(std::move(name), f64);
  FieldOptions options{.dtype = f64};
  for (int axis = 0; axis < box.rank(); ++axis) {
    if ((kept & with_axis(axis)) == 0) continue;
    options.axes.push_back(axis);
    options.shape.push_back(box.extent(axis));
    options.origin.push_back(box.lower[axis]);
  }
  return Field(std::move(name), options.axes.size(), options);
}

std::vector<NodeId> loops_of(const Body& body, const Place& place) {
  std::vector<NodeId> roots;
  for_each_input(place, [&](NodeId id) { roots.push_back(id); });
  return free_indices(body, roots);
}

std::optional<std::int64_t> whole_constant(const Body& body, NodeId id) {
  return body[id].op == Op::constant ? std::optional(body[id].constant().as<std::int64_t>()) : std::nullopt;
}

class Untangling {
 public:
  Untangling(const FlatKernel& kernel, int place, Scatter scatter, Adjoints& adjoints, Statements& statements)
      : kernel_(kernel),
        body_(kernel.body),
        place_(body_.places[place]),
        field_(kernel.field_of(place)),
        scatter_(std::move(scatter)),
        adjoints_(adjoints),
        statements_(statements) {
    for (Subscript subscript : place_.subscripts) {
      // A loop's index varies with its bounds too, but those become a condition on the term.
      const bool is_index = subscript.dynamic != no_node && body_[subscript.dynamic].op == Op::bound_index;
      const Varies level = is_index ? with_bound_index(body_[std::exchange(subscript.dynamic, no_node)].index()) : 0;
      axes_.push_back((body_.varies(subscript) | level) & FlatKernel::per_cell);
    }
  }

  Scatter run() {
    const std::vector<NodeId> loops = loops_of(body_, place_);
    if (scatter_.domain.list) {
      if (!loops.empty()) refuse("in a loop that is long or has no fixed bounds, over an index list");
      if (used_axes() == 0) sum_over_unused_axes();
      scatter_.is_atomic = used_axes() != 0 && !are_rows_apart();
      return scatter_;
    }
    if (!loops.empty()) make_axes_of(loops);
    sum_over_unused_axes();
    std::map<int, Readers> shared;
    for (int axis = 0; axis < scatter_.domain.box.rank(); ++axis) {
      if (scatter_.domain.box.extent(axis) == 1 || is_followed(axis)) continue;
      std::optional<Readers> readers = readers_along(axis);
      scatter_.is_atomic = scatter_.is_atomic || !readers;
      if (readers && readers->most > 1) shared.emplace(axis, std::move(*readers));
    }
    for (const auto& [axis, readers] : shared) {
      if (!scatter_.is_atomic) gather_along(axis, readers);
    }
    return scatter_;
  }

 private:
  /// The coordinates along one axis that use each index of one dimension.
  struct Readers {
    int dimension = 0;
    std::map<std::int64_t, std::vector<std::int64_t>> of{};
    std::int64_t most = 0;
  };

  [[noreturn]] void refuse(std::string_view how) const {
    fail("cannot differentiate ", kernel_.label, ", which reads ", quote(field_.name()), ' ', how,
         "; give the loop numbers as its bounds, and choose its terms with 'where'");
  }

  [[nodiscard]] Varies used_axes() const {
    Varies used = 0;
    for (const Varies axes : axes_) used |= axes;
    return used;
  }

  [[nodiscard]] bool are_rows_apart() const {
    const Element& element = scatter_.element;
    const bool has_all_axes = field_.rank() == std::ssize(body_.cell);
    if (element.offset && (field_.list() || (kernel_.has_distinct_cells && has_all_axes))) return true;
    // The numbers of a source's or a receiver's cells.
    return std::ranges::any_of(place_.subscripts, [&](const Subscript& subscript) {
      if (subscript.dynamic == no_node || body_[subscript.dynamic].op != Op::load) return false;
      const Field& source = kernel_.field_of(body_[subscript.dynamic].index());
      return source.list() && source.name() == own_symbol_name("numbers");
    });
  }

  /// The values that a loop's index may have.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> range_of(NodeId index) const {
    const auto begin = whole_constant(body_, body_[index].operands[0]);
    const auto end = whole_constant(body_, body_[index].operands[1]);
    if (begin && end) return {*begin, *end};
    const Box& cells = scatter_.element.cells;
    for (int dimension = 0; dimension < field_.rank(); ++dimension) {
      const Subscript& subscript = place_.subscripts[dimension];
      if (subscript.differs_by_constant({.dynamic = index}))
        return {cells.lower[dimension] - subscript.offset, cells.upper[dimension] - subscript.offset};
    }
    refuse("at indices that are computed from a loop whose bounds only the run can tell");
  }

  void make_axes_of(const std::vector<NodeId>& loops) {
    Box& box = scatter_.domain.box;
    if (box.rank() + std::ssize(loops) > limits::axes) refuse("within too many long loops");
    std::vector<Expr*> formulas{&scatter_.term};
    for (Expr& index : scatter_.element.indices) formulas.push_back(&index);
    for (Expr* formula : formulas) *formula = evaluated_at(*formula, own_cell(box.rank()));
    scatter_.element.offset.reset();
    scatter_.element.is_exact = false;
    for (const NodeId index : loops) {
      const int axis = box.rank();
      const auto [begin, end] = range_of(index);
      box.lower.push_back(begin);
      box.upper.push_back(end);
      for (Expr* formula : formulas)
        *formula = with_symbol(*formula, kernel_.formulas[index].node().as<Symbol>(), coord(axis));
      const Varies level = with_bound_index(body_[index].index());
      for (Varies& axes : axes_) axes = (axes & level) != 0 ? (axes & ~level) | with_axis(axis) : axes;
      loop_axes_.emplace(axis, index);
    }
  }

  void sum_over_unused_axes() {
    Domain& domain = scatter_.domain;
    const Varies used = used_axes();
    Box thin = domain.box;
    for (int axis = 0; axis < thin.rank(); ++axis) {
      if ((used & with_axis(axis)) == 0) thin.upper[axis] = thin.lower[axis] + 1;
    }
    if (thin == domain.box && !domain.list) return;
    const DType type = loaded_type(body_.fields[place_.field].dtype);
    const CellReduction sum(adjoints_, domain, used, Combine::sum, scatter_.term, type);
    statements_.push_back(sum.statement());
    scatter_.term = sum.result;
    domain = {used == 0 ? Box{} : thin};
  }

  /// Whether some index is a multiple of the coordinate, plus what is the same in all cells.
  [[nodiscard]] bool is_followed(int axis) const {
    for (std::size_t dimension = 0; dimension < axes_.size(); ++dimension) {
      const NodeId dynamic = place_.subscripts[dimension].dynamic;
      const bool is_linear = loop_axes_.contains(axis) ? dynamic == loop_axes_.at(axis)
                                                       : dynamic == no_node || kernel_.is_uniform(dynamic);
      if (axes_[dimension] == with_axis(axis) && is_linear) return true;
    }
    return false;
  }

  /// Nothing unless the coordinate goes into one index, and nothing else does.
  [[nodiscard]] std::optional<Readers> readers_along(int axis) const {
    constexpr std::int64_t most_readers = 64;
    const auto follows = [&](Varies axes) { return (axes & with_axis(axis)) != 0; };
    Readers readers{static_cast<int>(std::ranges::find_if(axes_, follows) - axes_.begin())};
    if (loop_axes_.contains(axis) || std::ranges::count_if(axes_, follows) != 1 ||
        axes_[readers.dimension] != with_axis(axis) || readers.dimension >= field_.rank())
      return std::nullopt;
    const Subscript& subscript = place_.subscripts[readers.dimension];
    const std::vector<NodeId> order = evaluation_order(body_, std::array{subscript.dynamic});
    if (std::ranges::any_of(order, [&](NodeId id) { return body_[id].op == Op::load || body_[id].op == Op::input; }))
      return std::nullopt;
    const Invocation invocation{.cells = scatter_.domain.box};
    Evaluator evaluator(body_, invocation);
    const auto note_reader = [&] {
      evaluator.run(order);
      std::vector<std::int64_t>& cells = readers.of[evaluator.index(subscript)];
      cells.push_back(evaluator.cell()[axis]);
      readers.most = std::max<std::int64_t>(readers.most, std::ssize(cells));
      return readers.most <= most_readers;
    };
    if (!evaluator.for_each_cell(note_reader, with_axis(axis))) return std::nullopt;
    const std::int64_t indices = readers.of.rbegin()->first - readers.of.begin()->first + 1;
    const bool fits_tables = indices <= limits::table_entries || quotient_along(readers.dimension);
    return readers.most == 1 || fits_tables ? std::optional(readers) : std::nullopt;
  }

  [[nodiscard]] std::optional<AxisAccess> quotient_along(int dimension) const {
    const std::optional<AxisAccess> map = affine_access(body_, place_.subscripts[dimension], kernel_.domain.box);
    return map && map->scale == 1 ? map : std::nullopt;
  }

  /// The axis comes to count the element's index, in place of the kernel's coordinate.
  void gather_along(int axis, const Readers& readers) {
    Box& box = scatter_.domain.box;
    const std::int64_t first = readers.of.begin()->first;
    const std::int64_t last = readers.of.rbegin()->first;
    const std::optional<AxisAccess> quotient = quotient_along(readers.dimension);
    std::optional<Expr> sum;
    for (std::int64_t turn = 0; turn < (quotient ? quotient->divisor : readers.most); ++turn) {
      Expr reader;
      bool always_exists = false;
      if (quotient) {
        const std::int64_t lag = turn - quotient->lowest;
        reader = quotient->divisor * coord(axis) + lag;
        always_exists =
            quotient->divisor * first + lag >= box.lower[axis] && quotient->divisor * last + lag < box.upper[axis];
      } else {
        std::vector<std::int64_t> cells(last - first + 1, box.upper[axis]);
        for (const auto& [index, all] : readers.of) {
          if (turn < std::ssize(all)) cells[index - first] = all[turn];
        }
        reader = cast(i64, Table("readers", cells)[coord(axis) - first]);
      }
      std::vector<Expr> cell = own_cell(box.rank());
      cell[axis] = always_exists ? reader : clamp(reader, box.lower[axis], box.upper[axis] - 1);
      const Expr value = evaluated_at(scatter_.term, cell);
      const Expr term = always_exists ? value : where(reader == cell[axis], value, 0);
      sum = sum ? *sum + term : term;
    }
    scatter_.term = *sum;
    scatter_.element.indices[readers.dimension] = coord(axis);
    box = with_range(box, axis, first, last + 1);
  }

  const FlatKernel& kernel_;
  const Body& body_;
  const Place& place_;
  const Field& field_;
  Scatter scatter_;
  Adjoints& adjoints_;
  Statements& statements_;
  std::vector<Varies> axes_;  // that each subscript depends on
  std::map<int, NodeId> loop_axes_;
};

}  // namespace

CellReduction::CellReduction(Adjoints& adjoints, const Domain& cells, Varies kept, Combine how, const Expr& value,
                             DType type)
    : domain{cells.box, cells.list},
      combine(how),
      term(value),
      target(target_for(adjoints.new_name(concat("adjoint ", name_of(how))), cells.box, kept)),
      result(cast(type, kept == 0 ? Expr(std::get<Symbol>(target)) : Expr(std::get<Field>(target)()))) {}

Statement CellReduction::statement() const {
  if (const auto* symbol = std::get_if<Symbol>(&target))
    return stage_over(domain, {Assignment({ReduceToSymbol{combine, *symbol, cast(f64, term)}})}, "");
  return stage_over(domain, {Assignment({ReduceToField{combine, std::get<Field>(target)(), cast(f64, term)}})}, "");
}

std::optional<Expr> in_loops_of(const FlatKernel& kernel, int place) {
  std::optional<Expr> runs;
  for (const NodeId index : loops_of(kernel.body, kernel.body.places[place])) {
    const auto [begin, end, unused] = kernel.body[index].operands;
    if (whole_constant(kernel.body, begin) && whole_constant(kernel.body, end)) continue;
    const Expr inside =
        kernel.formulas[index] >= kernel.formulas[begin] && kernel.formulas[index] < kernel.formulas[end];
    runs = runs ? *runs && inside : inside;
  }
  return runs;
}

Scatter without_collisions(const FlatKernel& kernel, int place, Scatter scatter, Adjoints& adjoints,
                           Statements& statements) {
  return Untangling(kernel, place, std::move(scatter), adjoints, statements).run();
}

}  // namespace weft::detail::adjoint
