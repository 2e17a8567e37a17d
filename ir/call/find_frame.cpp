#include "weft/ir/call/find_frame.hpp"

#include <algorithm>

#include "weft/ir/call/intervals.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

Box listed_rows(const Body& body, int list, std::span<const Buffer> buffers) {
  const Box rows = buffers[list].interior();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Field& field = body.fields[i].field;
    if (!field.list()) continue;
    const Box beside = buffers[i].interior();
    if (beside.lower[0] == rows.lower[0] && beside.upper[0] == rows.upper[0]) continue;
    fail("field ", quote(field.name()), " needs a value for each of the rows ", rows.lower[0], ':', rows.upper[0],
         " of ", quote(body.fields[list].field.name()), ", but has the rows ", beside.lower[0], ':', beside.upper[0]);
  }
  return {{rows.lower[0]}, {rows.upper[0]}};
}

/// What the arrays that are accessed by offset agree on, per axis of the cells.
struct CommonExtent {
  Box interior;
  Box whole;  ///< the part that all of them cover, ghosts included
  Varies covered = 0;
};

CommonExtent common_extent(const Body& body, std::span<const Buffer> buffers) {
  const Index zeros = Index::filled(static_cast<int>(body.cell.size()), 0);
  CommonExtent common{{zeros, zeros}, {zeros, zeros}};
  std::array<std::size_t, limits::axes> first_on_axis{};
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const FieldUse& use = body.fields[i];
    const Box interior = buffers[i].interior();
    for (int dimension = 0; use.by_offset && dimension < use.field.rank(); ++dimension) {
      const int axis = kernel_axis(use.field, dimension);
      if ((common.covered & with_axis(axis)) == 0) {
        common.covered |= with_axis(axis);
        first_on_axis[axis] = i;
        common.interior.lower[axis] = interior.lower[dimension];
        common.interior.upper[axis] = interior.upper[dimension];
        common.whole.lower[axis] = -limits::coordinate;
        common.whole.upper[axis] = limits::coordinate;
      }
      if (common.interior.lower[axis] != interior.lower[dimension] ||
          common.interior.upper[axis] != interior.upper[dimension]) {
        const std::size_t first = first_on_axis[axis];
        fail("the interior of ", quote(use.field.name()), " is ", interior, ", but that of ",
             quote(body.fields[first].field.name()), " is ", buffers[first].interior(),
             "; pass arrays with the same interior, or say where to run with .box");
      }
      common.whole.lower[axis] = std::max(common.whole.lower[axis], buffers[i].box.lower[dimension]);
      common.whole.upper[axis] = std::min(common.whole.upper[axis], buffers[i].box.upper[dimension]);
    }
  }
  return common;
}

std::int64_t largest_offset(const Body& body, Invocation invocation, const Box& interior) {
  invocation.cells = interior;
  const Intervals intervals(body, invocation, body.offsets);
  WideInt largest = 0;
  for (const NodeId offset : body.offsets)
    largest = std::max({largest, -intervals[offset].lowest, intervals[offset].highest});
  return static_cast<std::int64_t>(std::min<WideInt>(largest, limits::coordinate));
}

Box without_layers(Box box, const GhostLayers& layers) {
  for (int axis = 0; axis < box.rank(); ++axis) {
    box.lower[axis] += layers[axis].lower;
    box.upper[axis] = std::max(box.lower[axis], box.upper[axis] - layers[axis].upper);
  }
  return box;
}

void check_box(const KernelFunction& function, const Box& box) {
  const Body& body = function.body();
  if (body.index_list) {
    fail("kernel ", quote(function.name()), " runs over ", quote(body.fields[*body.index_list].field.name()),
         ", so it takes no 'box'; pass a shorter list");
  }
  const std::int64_t largest = function.config().index_dtype == i32 ? INT32_MAX : limits::coordinate;
  for (const Index* corner : {&box.lower, &box.upper}) {
    const auto fits = [&](std::int64_t value) { return value >= -largest && value <= largest; };
    if (corner->size() == body.rank && std::ranges::all_of(*corner, fits)) continue;
    fail("each corner of the 'box' for kernel ", quote(function.name()), " needs ", body.rank, " coordinates within ",
         largest, " of 0, but one is ", *corner);
  }
}

}  // namespace

bool has_moving_offset(const Body& body) {
  return std::ranges::any_of(body.offsets, [&](NodeId offset) { return (body.varies(offset) & with_any_axis) != 0; });
}

Box find_frame(const KernelFunction& function, const Invocation& invocation, const std::optional<Box>& box) {
  const Body& body = function.body();
  const CreateKernelConfig& config = function.config();
  const bool sliced = !config.iteration_slice.empty();
  if (box) check_box(function, *box);
  if (box && !sliced) return *box;

  CommonExtent common = common_extent(body, invocation.buffers);
  if (body.index_list) return listed_rows(body, *body.index_list, invocation.buffers);
  for (int axis = 0; axis < body.rank; ++axis) {
    if ((common.covered & with_axis(axis)) != 0) continue;
    if (!box) {
      fail("kernel ", quote(function.name()), " accesses no field by offset along axis ", axis,
           ", so nothing says where it runs; pass a 'box'");
    }
    common.interior.lower[axis] = box->lower[axis];
    common.interior.upper[axis] = std::max(box->lower[axis], box->upper[axis]);
  }
  if (config.ghost_layers.is_set()) return without_layers(common.whole, config.ghost_layers);
  const auto has_ghosts = [](const Buffer& buffer) { return buffer.interior() != buffer.box; };
  if (sliced || common.interior.empty() || std::ranges::any_of(invocation.buffers, has_ghosts)) return common.interior;
  const Box frame = without_layers(common.interior, largest_offset(body, invocation, common.interior));
  if (frame.empty() && has_moving_offset(body)) fail("kernel ", quote(function.name()), ": ", moving_offset_advice);
  return frame;
}

}  // namespace weft::detail
