#include "weft/ir/lower/domain_lowering.hpp"

#include "weft/ir/core/message.hpp"
#include "weft/ir/lower/linear_form.hpp"

namespace weft::detail {
namespace {

struct AxisLowering {
  const Typing& typing;
  BodyBuilder& builder;
  FormulaLowering& formulas;
  int axis;
  NodeId zero = builder.integer(0);
  NodeId lower = builder.bound(Input::Kind::frame_lower, axis);
  NodeId upper = builder.bound(Input::Kind::frame_upper, axis);

  NodeId extent() { return builder.apply(Op::sub, upper, lower); }

  NodeId written_bound(const Expr& bound) {
    const std::string role = concat("a bound of the 'iteration_slice' on axis ", axis);
    typing.check_not_float(bound, role);
    const NodeId value = formulas.lower(bound, i64);
    const Varies slower_axes = with_any_axis & ~(with_axis(axis + 1) - 1);
    if ((builder.body().varies(value) & ~slower_axes) != 0) {
      fail(role, " may use numbers, symbols and the coordinates of higher axes, but no field or other coordinate");
    }
    return value;
  }

  /// Negative bounds count from the end.
  NodeId from_start(NodeId bound) {
    return builder.select(builder.apply(Op::lt, bound, zero), builder.apply(Op::add, bound, extent()), bound);
  }

  NodeId clamped_coordinate(NodeId bound) {
    const NodeId within = builder.apply(Op::min, builder.apply(Op::max, from_start(bound), zero), extent());
    return builder.apply(Op::add, lower, within);
  }

  /// Known if both bounds are numbers that count from the same end.
  [[nodiscard]] std::optional<std::int64_t> width_between(NodeId start, NodeId stop) const {
    const std::optional<Scalar> first = builder.constant_value(start);
    const std::optional<Scalar> last = builder.constant_value(stop == no_node ? zero : stop);
    if (!first || !last) return std::nullopt;
    const auto begin = std::max(first->as<std::int64_t>(), -limits::coordinate);
    const auto end = last->as<std::int64_t>();
    if ((begin < 0) != (stop == no_node || end < 0)) return std::nullopt;
    return end - begin;
  }

  SliceFacts add_range(const Slice& slice) {
    Body& body = builder.body();
    SliceFacts facts{slice.single, slice.start ? written_bound(*slice.start) : zero};
    AxisRange range{lower, upper, slice.step};
    if (slice.start) range.start = clamped_coordinate(facts.start);
    const NodeId stop = slice.stop ? written_bound(*slice.stop) : no_node;
    if (slice.stop) range.stop = clamped_coordinate(stop);
    facts.width = slice.single ? 1 : width_between(facts.start, stop);
    if (slice.single) {
      const NodeId layer = from_start(facts.start);
      const NodeId not_below = builder.apply(Op::le, zero, layer);
      body.requirements.push_back({builder.both(not_below, builder.apply(Op::lt, layer, extent())),
                                   concat("the index of the 'iteration_slice' on axis ", axis, " lies in the interior"),
                                   true});
      range.stop = builder.apply(Op::add, range.start, builder.integer(1));
    }
    body.ranges.push_back(range);
    return facts;
  }
};

}  // namespace

void lower_domain(int rank, const Typing& typing, const CreateKernelConfig& config, BodyBuilder& builder,
                  FormulaLowering& formulas) {
  Body& body = builder.body();
  body.rank = body.index_list ? 1 : rank;
  for (int axis = 0; axis < rank; ++axis) {
    NodeId coordinate = builder.coord(body.index_list ? 0 : axis);
    if (body.index_list) {
      const int place = builder.place({*body.index_list, {linear_form(builder, coordinate), {.offset = axis}}});
      coordinate = builder.cast(i64, builder.load(place));
    }
    body.cell.push_back(linear_form(builder, coordinate));
  }
  if (config.sweep) {
    body.ordered_axes = with_axis(config.sweep->axis);
    body.backward = config.sweep->backward;
  }
  std::vector<Slice> slices = config.iteration_slice;
  slices.resize(body.rank);
  for (int axis = 0; axis < body.rank; ++axis) {
    body.slices.push_back(AxisLowering{typing, builder, formulas, axis}.add_range(slices[axis]));
  }
}

}  // namespace weft::detail
