// NumPy's functions that move elements about.
#pragma once

#include <vector>

#include "weft/dsl/lazy/graph/pad_mode.hpp"
#include "weft/dsl/lazy/tensors/tensor.hpp"

namespace weft {

Tensor broadcast_to(const Tensor& a, const Index& shape);

/// Counts the elements with the last axis fastest. One size may be -1, for whatever is left.
Tensor reshape(const Tensor& a, const Index& shape);

/// Axis k of the result is axis `axes[k]` of `a`. Without `axes`, their order is reversed.
Tensor transpose(const Tensor& a);
Tensor transpose(const Tensor& a, const Index& axes);

/// Elements that leave one end come back at the other. Without axes, the tensor is rolled as one flat row.
Tensor roll(const Tensor& a, std::int64_t shift);
Tensor roll(const Tensor& a, std::int64_t shift, const Axes& axes);
Tensor roll(const Tensor& a, std::initializer_list<Index::Entry> shifts, const Axes& axes);

/// `widths` is one number, or per axis a number or a (lower, upper) pair: `1`, `{1, 2}` or `{{0, 1}, 2}`.
Tensor pad(const Tensor& a, const GhostLayers& widths, const Tensor& value = 0);
Tensor pad(const Tensor& a, const GhostLayers& widths, PadMode mode);

Tensor concatenate(const std::vector<Tensor>& parts, int axis = 0);
Tensor stack(const std::vector<Tensor>& parts, int axis = 0);

}  // namespace weft
