// Array code as plain data: what tensors compute, without their values. Equal graphs give equal Programs.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "weft/dsl/lazy/graph/pad_mode.hpp"
#include "weft/ir/core/index.hpp"
#include "weft/ir/core/tag.hpp"
#include "weft/ir/formula/combine.hpp"
#include "weft/jit/kernel.hpp"

namespace weft::detail::graph {

/// An array that each run is given.
struct Given {
  int position = 0;
  std::weak_ordering operator<=>(const Given&) const = default;
};

/// A number that each run is given.
struct Number {
  int position = 0;
  std::weak_ordering operator<=>(const Number&) const = default;
};

struct Constant {
  std::uint64_t bits = 0;
  std::weak_ordering operator<=>(const Constant&) const = default;
};

/// 0, 1, 2 and so on.
struct Ramp {
  std::weak_ordering operator<=>(const Ramp&) const = default;
};

/// An operation of formulas, on operands that broadcast and already have the type that it takes.
struct Apply {
  Op op = Op::cast;
  std::weak_ordering operator<=>(const Apply&) const = default;
};

/// Slices, transposes and broadcasts. Along its axis k, the operand is read at starts[k] + steps[k] * i, where i is the
/// subscript along this node's axis axes[k]. That axis means nothing where the step is 0.
struct Window {
  Index axes{};
  Index starts{};
  Index steps{};
  std::weak_ordering operator<=>(const Window&) const = default;
};

/// Rolls and pads: the operand moved by `shift`, and continued past its ends.
struct Extend {
  Index shift{};
  PadMode mode = PadMode::Wrap;
  std::weak_ordering operator<=>(const Extend&) const = default;
};

struct Reshape {
  std::weak_ordering operator<=>(const Reshape&) const = default;
};

/// Where an operand lies in an Assemble node.
struct Piece {
  Index starts{};
  Index steps{};  ///< positive
  std::weak_ordering operator<=>(const Piece&) const = default;
};

/// Operands that together cover the node. Where they overlap, the later one counts.
struct Assemble {
  std::vector<Piece> pieces{};
  bool disjoint = false;  ///< they lie side by side, with steps of 1
  std::weak_ordering operator<=>(const Assemble&) const = default;
};

/// The first operand, with the others as its subscripts along `axes`. These broadcast to the node's axes from
/// `position` on, and the first operand's remaining axes stand around them.
struct Gather {
  Index axes{};
  int position = 0;
  std::weak_ordering operator<=>(const Gather&) const = default;
};

/// Joins the product of the operands over indices of the given lengths. A label says what runs along an operand's
/// axis: one of the node's axes or, counting on from those, one of the indices.
struct Contract {
  Combine combine = Combine::sum;
  Index lengths{};
  std::vector<Index> labels{};
  std::weak_ordering operator<=>(const Contract&) const = default;
};

/// The operand's integers in the node's type. It is an error if any of them is out of range.
struct Bounded {
  /// A negative subscript counts from the end.
  enum class Use : std::uint8_t { number, subscript, exponent };
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  Use use = Use::number;
  std::weak_ordering operator<=>(const Bounded&) const = default;
};

/// Has an operand for each of the kernel's parameters, and no value of its own.
struct KernelCall {
  Kernel kernel;
  bool operator==(const KernelCall& other) const { return &kernel.executable() == &other.kernel.executable(); }
  std::weak_ordering operator<=>(const KernelCall& other) const {
    return std::compare_three_way{}(&kernel.executable(), &other.kernel.executable());
  }
};

/// What a KernelCall leaves in one of its parameters or, counting on from those, in one of its reductions.
struct KernelResult {
  int position = 0;
  std::weak_ordering operator<=>(const KernelResult&) const = default;
};

using Action = std::variant<Given, Number, Constant, Ramp, Apply, Window, Extend, Reshape, Assemble, Gather, Contract,
                            Bounded, KernelCall, KernelResult>;

struct Vertex {
  std::vector<int> operands{};
  DType dtype = f64;
  Index shape{};
  Action action;
  TagSet tags{};

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&action);
  }
  [[nodiscard]] int rank() const { return shape.size(); }
  std::weak_ordering operator<=>(const Vertex&) const = default;
};

/// Operands stand before their users, and left before right. Nothing that is empty is computed.
struct Graph {
  std::vector<Vertex> vertices{};
  std::vector<int> outputs{};

  const Vertex& operator[](int id) const { return vertices[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(vertices.size()); }
  std::weak_ordering operator<=>(const Graph&) const = default;
};

/// Throws unless the bounds allow all integers from `lowest` to `highest`.
void check_range(const Bounded& bounds, DType type, Scalar lowest, Scalar highest);

}  // namespace weft::detail::graph
