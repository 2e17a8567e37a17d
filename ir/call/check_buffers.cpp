#include "weft/ir/call/check_buffers.hpp"

#include <algorithm>
#include <limits>

#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

void check_shape(const Field& field, const Buffer& buffer, bool is_part) {
  const FieldOptions& options = field.options();
  const Index shape = buffer.interior().shape();
  const auto refuse = [&] {
    fail("field ", quote(field.name()), " needs ",
         options.shape.empty() ? concat(field.rank(), " axes") : concat("the shape ", options.shape),
         options.components.empty() ? " and no components" : concat(" and the components ", options.components),
         ", but its array has the sizes ", shape);
  };
  if (shape.size() != field.rank() + options.components.size()) refuse();
  if (!is_part && !std::equal(options.shape.begin(), options.shape.end(), shape.begin())) refuse();
  for (int dimension = field.rank(); dimension < shape.size(); ++dimension) {
    if (shape[dimension] != options.components[dimension - field.rank()]) refuse();
    if (buffer.box.lower[dimension] != 0 || buffer.ghost[dimension] != 0) {
      fail("the last axes of the array for ", quote(field.name()),
           " serve as its components, so they cannot have ghosts or an origin; declare them with .components");
    }
  }
}

void check_index_type(const Field& field, const Buffer& buffer, DType index_type) {
  const WideInt largest = index_type == i32 ? std::numeric_limits<std::int32_t>::max() : limits::coordinate;
  WideInt span = 0;
  WideInt farthest = 0;
  for (int dimension = 0; dimension < buffer.dimensions(); ++dimension) {
    const WideInt stride = buffer.strides[dimension];
    span += std::max(stride, -stride) * std::max<std::int64_t>(buffer.box.extent(dimension) - 1, 0);
    farthest = std::max<WideInt>({farthest, -WideInt{buffer.box.lower[dimension]}, buffer.box.upper[dimension]});
  }
  if (std::max(span, farthest) <= largest) return;
  fail("the array for ", quote(field.name()), " covers ", buffer.box, " with the strides ", buffer.strides,
       index_type == i32 ? ", which i32 cannot index; set 'index_dtype' to i64" : ", which is past the limit");
}

}  // namespace

void check_buffers(const Body& body, std::span<const Buffer> buffers, DType index_type, bool are_parts) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const FieldUse& use = body.fields[i];
    const Buffer& buffer = buffers[i];
    if (buffer.dtype != use.dtype) {
      fail("field ", quote(use.field.name()), " holds ", use.dtype, ", but its array holds ", buffer.dtype,
           "; give both the same .dtype");
    }
    check_shape(use.field, buffer, are_parts);
    check_index_type(use.field, buffer, index_type);
  }
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!body.fields[i].written) continue;
    const auto written = [&] { return "field " + quote(body.fields[i].field.name()) + " is written, but its array "; };
    if (buffers[i].read_only) fail(written(), "is read-only; pass memory that is not const");
    if (may_overlap_itself(buffers[i])) {
      fail(written(), "has the strides ", buffers[i].strides, ", by which elements share an address");
    }
    for (std::size_t other = 0; other < buffers.size(); ++other) {
      if (other == i || !may_overlap(buffers[i], buffers[other])) continue;
      fail(written(), "overlaps that of ", quote(body.fields[other].field.name()),
           "; pass separate arrays, or use one field for both");
    }
  }
}

}  // namespace weft::detail
