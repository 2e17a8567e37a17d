#include "weft/ir/call/reports.hpp"

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/core/cell_set.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {

NodeId report_of(BodyBuilder& builder, NodeId complaint) {
  // The cell's number, axis 0 fastest.
  NodeId number = builder.integer(0);
  NodeId is_watched = no_node;
  for (int axis = builder.body().rank - 1; axis >= 0; --axis) {
    const NodeId lower = builder.bound(Input::Kind::watched_lower, axis);
    const NodeId upper = builder.bound(Input::Kind::watched_upper, axis);
    const NodeId at = builder.coord(axis);
    is_watched =
        builder.both(is_watched, builder.both(builder.apply(Op::le, lower, at), builder.apply(Op::lt, at, upper)));
    number = builder.apply(Op::add, builder.apply(Op::mul, number, builder.apply(Op::sub, upper, lower)),
                           builder.apply(Op::sub, at, lower));
  }
  const NodeId address = builder.bound(Input::Kind::report_address, 0);
  is_watched = builder.both(is_watched, builder.apply(Op::ne, address, builder.integer(0)));
  number = builder.apply(Op::mul, number, builder.integer(std::ssize(builder.body().complaints)));
  return builder.select(is_watched, builder.apply(Op::add, number, complaint), builder.integer(no_report));
}

void watch_cells(const Body& body, const Box& cells, void* address, Invocation& invocation) {
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    const Input& input = body.inputs[i];
    if (input.kind == Input::Kind::watched_lower) invocation.scalars[i] = cells.lower[input.axis];
    if (input.kind == Input::Kind::watched_upper) invocation.scalars[i] = cells.upper[input.axis];
    if (input.kind == Input::Kind::report_address) invocation.scalars[i] = reinterpret_cast<std::intptr_t>(address);
  }
}

std::string describe_report(const Body& body, const Box& watched, std::int64_t report,
                            const std::function<std::string(const Index&)>& name_cell) {
  const std::int64_t count = std::ssize(body.complaints);
  const auto& [what, advice] = body.complaints[report % count];
  if (body.rank == 0) return what + advice;
  const Index cell = numbered_cell(watched, report / count);
  return concat(what, " in ", name_cell ? name_cell(cell) : describe_cell(body, cell), advice);
}

}  // namespace weft::detail
