// Array code as plain data: what tensors compute, without their values. Equal graphs give equal Programs.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "weft/dsl/lazy/graph/pad_mode.hpp"
#include "weft/ir/core/box.hpp"
#include "weft/ir/core/tag.hpp"
#include "weft/ir/formula/combine.hpp"
#include "weft/jit/kernel.hpp"

namespace weft::detail::graph {

/// An array that each run is given.
struct Given {
  int position = 0;
  bool is_given_up = false;  ///< the run may overwrite it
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

Window whole_window(int rank);

/// The window's starts, if it does nothing but move a node of this shape.
std::optional<Index> offset_of(const Window& window, const Index& shape);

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

  [[nodiscard]] bool is_dense() const { return steps == Index::filled(steps.size(), 1); }
  std::weak_ordering operator<=>(const Piece&) const = default;
};

/// Operands that together cover the node. Where they overlap, the later one counts.
struct Assemble {
  std::vector<Piece> pieces{};
  bool disjoint = false;    ///< they lie side by side, with steps of 1
  bool in_regions = false;  ///< else it is a whole tensor and one piece, and these may have stages of their own
  std::weak_ordering operator<=>(const Assemble&) const = default;
};

/// What lies beyond one face of a node.
struct Border {
  enum class Kind : std::uint8_t {
    continued,  ///< its own elements, by the mode
    number,     ///< the source's value
    layers,     ///< those of the source, which is a Padded node
  };
  int face = 0;  ///< 2 * axis, plus 1 for the upper
  Kind kind = Kind::continued;
  PadMode mode = PadMode::Edge;
  int source = 0;

  [[nodiscard]] bool wraps() const { return mode == PadMode::Wrap; }
  std::weak_ordering operator<=>(const Border&) const = default;
};

/// The first operand moved by `shift`, and read beyond its faces, which have borders. Only `place_boundaries` makes it.
struct Padded {
  Index shift{};
  std::vector<Piece> layers{};  ///< where the other operands lie
  std::weak_ordering operator<=>(const Padded&) const = default;
};

/// The first operand, with the others as its subscripts along `axes`. These broadcast to the node's axes from
/// `position` on, and the first operand's remaining axes stand around them.
struct Gather {
  Index axes{};
  int position = 0;
  std::weak_ordering operator<=>(const Gather&) const = default;
};

/// The first operand, with the second stored or added where `picks` would read a window of it. The others are the
/// subscripts, and have one axis.
struct Scatter {
  Window window{};
  Gather picks{};
  bool adds = false;
  std::weak_ordering operator<=>(const Scatter&) const = default;
};

/// The running sums along an axis.
struct Scan {
  int axis = 0;
  std::weak_ordering operator<=>(const Scan&) const = default;
};

/// Joins the product of the operands over indices of the given lengths. A label says what runs along an operand's
/// axis: one of the node's axes or, counting on from those, one of the indices.
struct Contract {
  Combine combine = Combine::sum;
  Index lengths{};
  std::vector<Index> labels{};
  bool runs_over_terms = false;  ///< ranks share those, so they are the cells of its stage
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

using Action = std::variant<Given, Number, Constant, Ramp, Apply, Window, Extend, Reshape, Assemble, Padded, Gather,
                            Scatter, Scan, Contract, Bounded, KernelCall, KernelResult>;

struct Vertex {
  std::vector<int> operands{};
  DType dtype = f64;
  Index shape{};
  Action action;
  TagSet tags{};
  std::string name{};  ///< of its field or symbol, unless a tag gives one
  std::vector<Border> borders{};

  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&action);
  }
  [[nodiscard]] int rank() const { return shape.size(); }
  std::weak_ordering operator<=>(const Vertex&) const = default;
};

/// In a loop, a Given or a Number that the next pass gets from a node of this one.
struct Carry {
  int from = 0;
  int to = 0;
  std::weak_ordering operator<=>(const Carry&) const = default;
};

/// Operands stand before their users, and left before right. Nothing that is empty is computed.
struct Graph {
  std::vector<Vertex> vertices{};
  std::vector<int> outputs{};
  std::vector<Carry> carried{};
  std::optional<int> condition{};  ///< for another pass

  const Vertex& operator[](int id) const { return vertices[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(vertices.size()); }
  [[nodiscard]] bool is_carried(int id) const;

  /// The nodes that are read after the last statement.
  [[nodiscard]] std::vector<int> roots() const;
  void renumber_roots(const std::vector<int>& ids);

  /// Puts the nodes in this order, and returns their new numbers.
  std::vector<int> reorder(const std::vector<int>& order);

  /// Appends a node with the same elements, and returns its number.
  int add_copy(int id);

  std::weak_ordering operator<=>(const Graph&) const = default;
};

inline Box cells_of(const Index& shape) { return {Index::filled(shape.size(), 0), shape}; }

/// The name that a tag gives it.
std::optional<std::string> name_tag_of(const Vertex& node);

/// A Number or a Constant, in any type.
bool is_plain_number(const Graph& graph, int id);

/// Throws unless the bounds allow all integers from `lowest` to `highest`.
void check_range(const Bounded& bounds, DType type, Scalar lowest, Scalar highest);

}  // namespace weft::detail::graph
