#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "weft/ir/kernel/jit.hpp"
#include "weft/ir/kernel/kernel_function.hpp"

namespace weft::detail {

struct CallArguments {
  std::vector<Buffer> buffers{};  ///< one for each of Body::fields, in the memory that the kernel will use
  std::vector<Scalar> symbols{};  ///< one for each symbol among Body::inputs, of any type
  std::optional<Box> box{};
  std::optional<Box> frame{};  ///< what slices count in; unset: it is found from the arrays

  /// A readable host copy of a field. It is asked only for index lists and the fields beside them; if it is unset,
  /// `buffers` are host memory.
  std::function<Buffer(int field)> on_host{};

  /// A number that changes with the elements of such a field. With it, a list is read only if it has changed.
  std::function<std::uint64_t(int field)> version_of{};

  bool are_parts = false;  ///< the planner has checked the fields' fixed shapes, of which buffers may hold a part
};

struct CheckedCall {
  Invocation invocation{};  ///< if `empty`, it must not be prepared, and the reductions give their identities
  bool empty = false;
};

/// Finds where the kernel runs and checks all its constraints. Throws an Error that names the cause.
CheckedCall check_call(const KernelFunction& function, CallArguments arguments);

/// Only what it asks of the arrays themselves, and as if indices were i64.
void check_arrays(const KernelFunction& function, std::vector<Buffer> buffers);

/// The value in the symbol's type, or an Error if an integer cannot hold it, or a float only as 0 or infinity.
Scalar symbol_value(const Symbol& symbol, DType type, Scalar value);

/// For each of Body::inputs, whether a new value means that the call must be checked again.
std::vector<bool> structural_inputs(const Body& body);

/// For each of Body::fields, whether new contents mean that the call must be checked again.
std::vector<bool> structural_fields(const Body& body);

/// The part of an invocation's cells that lies in `box`, with its lower bounds moved up onto the steps of fixed axes.
Box part_within(const Body& body, const Box& cells, const Box& box);

}  // namespace weft::detail
