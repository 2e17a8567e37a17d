#include "weft/ir/call/check_call.hpp"

#include "weft/ir/call/check_bounds.hpp"
#include "weft/ir/call/check_buffers.hpp"
#include "weft/ir/call/check_collisions.hpp"
#include "weft/ir/call/element_access.hpp"
#include "weft/ir/call/find_frame.hpp"
#include "weft/ir/call/passed_checks.hpp"
#include "weft/ir/call/scan_list.hpp"
#include "weft/ir/core/float_mode.hpp"
#include "weft/ir/core/float_range.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

/// Fills the inputs that are bounds of the frame or of an array.
void set_bounds(const Body& body, const Box& frame, Invocation& invocation) {
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    const Input& input = body.inputs[i];
    Scalar& value = invocation.scalars[i];
    switch (input.kind) {
      case Input::Kind::symbol:
      case Input::Kind::watched_lower:
      case Input::Kind::watched_upper:
      case Input::Kind::report_address: break;
      case Input::Kind::frame_lower: value = frame.lower[input.axis]; break;
      case Input::Kind::frame_upper: value = frame.upper[input.axis]; break;
      case Input::Kind::array_lower: value = invocation.buffers[input.field].box.lower[input.axis]; break;
      case Input::Kind::array_upper: value = invocation.buffers[input.field].box.upper[input.axis]; break;
    }
  }
}

/// The frame, narrowed by the ranges that are fixed.
Box sliced_cells(const Body& body, const Invocation& invocation, Box frame) {
  Evaluator evaluator(body, invocation);
  for (int axis = 0; axis < body.rank; ++axis) {
    if (body.range_varies(axis) != 0) continue;
    frame.lower[axis] = evaluator.compute(body.ranges[axis].start).as<std::int64_t>();
    frame.upper[axis] = evaluator.compute(body.ranges[axis].stop).as<std::int64_t>();
  }
  return frame;
}

void check_reduced_axes(const KernelFunction& function, const Box& cells) {
  const Body& body = function.body();
  for (const Store& store : body.stores) {
    const Place& place = body.places[store.place];
    bool has_elements = true;
    for (int axis = 0; axis < body.rank; ++axis) {
      has_elements &= cells.extent(axis) > 0 || (body.varies(place) & with_axis(axis)) == 0;
    }
    if (!has_elements) continue;
    fail("field ", quote(body.fields[place.field].field.name()),
         " would receive a reduction over no cells, since kernel ", quote(function.name()), " runs on ", cells,
         "; use sum_over or its kin for a range that may be empty");
  }
}

}  // namespace

CheckedCall check_call(const KernelFunction& function, CallArguments arguments, PassedChecks* passed) {
  const Body& body = function.body();
  const FloatModeScope mode(function.config().flush_denormals);
  check_buffers(body, arguments.buffers, function.config().index_dtype, arguments.are_parts);

  Invocation invocation{.buffers = std::move(arguments.buffers), .scalars = std::move(arguments.symbols)};
  invocation.scalars.resize(body.inputs.size());
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    const Input& input = body.inputs[i];
    if (input.symbol) invocation.scalars[i] = symbol_value(*input.symbol, input.type, invocation.scalars[i]);
  }

  const Box frame = arguments.frame ? *arguments.frame : find_frame(function, invocation, arguments.box);
  set_bounds(body, frame, invocation);
  const Box cells = sliced_cells(body, invocation, frame);
  invocation.cells = part_within(body, cells, arguments.box.value_or(cells));
  check_domain_requirements(body, invocation);
  if (invocation.cells.empty()) {
    if (body.reduces_into_field) check_reduced_axes(function, invocation.cells);
    return {std::move(invocation), true};
  }

  std::optional<Invocation> on_host;
  if (body.index_list && arguments.on_host) {
    on_host = invocation;
    const std::vector<bool> needed = structural_fields(body);
    for (int field = 0; field < std::ssize(needed); ++field) {
      if (needed[field]) on_host->buffers[field] = arguments.on_host(field);
    }
  }
  const Invocation& readable = on_host ? *on_host : invocation;
  const auto check_elements = [&] {
    if (body.index_list && list_scan_passes(body, readable)) return true;
    const bool visited_cells = check_bounds(body, readable);
    check_collisions(body, readable);
    return visited_cells;
  };
  passed != nullptr ? passed->run_unless_passed(body, readable, arguments.version_of, check_elements)
                    : static_cast<void>(check_elements());
  return {std::move(invocation), false};
}

Scalar symbol_value(const Symbol& symbol, DType type, Scalar value) {
  const std::optional<Scalar> fitted = value.fitted(symbol.dtype().value_or(type));
  if (!fitted) fail("symbol ", quote(symbol.name()), " is of type ", type, ", which cannot hold ", value);
  // A value that fades away, as the tail of a wavelet does, rounds to 0 like any other data.
  if (is_lost_in(fitted->dtype(), value) && fitted->as<double>() != 0) {
    fail("symbol ", quote(symbol.name()), " is of type ", fitted->dtype(), ", in which ", value, " would become ",
         *fitted, "; give the symbol a wider type, or scale the problem");
  }
  return fitted->cast(type);
}

namespace {

/// The nodes that the checks of a call evaluate.
std::vector<NodeId> structural_nodes(const Body& body) {
  std::vector<NodeId> roots = body.offsets;
  for (const AxisRange& range : body.ranges) roots.insert(roots.end(), {range.start, range.stop});
  for (const Requirement& requirement : body.requirements) roots.push_back(requirement.holds);
  for (const ElementAccess& access : element_accesses(body)) {
    for (const NodeId root : access.roots(body)) roots.push_back(root);
  }
  return reachable(body, roots);
}

}  // namespace

std::vector<bool> structural_inputs(const Body& body) {
  std::vector<bool> result(body.inputs.size());
  for (const NodeId id : structural_nodes(body)) {
    if (body[id].op == Op::input) result[body[id].payload] = true;
  }
  return result;
}

std::vector<bool> structural_fields(const Body& body) {
  std::vector<bool> result(body.fields.size());
  for (const NodeId id : structural_nodes(body)) {
    if (body[id].op == Op::load) result[body.places[body[id].payload].field] = true;
  }
  return result;
}

Box part_within(const Body& body, const Box& cells, const Box& box) {
  Box part = intersection(cells, box);
  for (int axis = 0; axis < body.rank; ++axis) {
    const std::int64_t step = body.ranges[axis].step;
    if (step == 1 || body.range_varies(axis) != 0) continue;
    part.lower[axis] += (step - (part.lower[axis] - cells.lower[axis]) % step) % step;
    // Ending just past the last cell makes bounds checks exact.
    if (part.extent(axis) > 0) part.upper[axis] -= (part.extent(axis) - 1) % step;
  }
  return part;
}

}  // namespace weft::detail
