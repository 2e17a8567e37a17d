// The integer arithmetic of subscripts, in a normal form. It knows the range of every value in a box of cells, and so
// drops each remainder and clamp that these do not need: in 1:n, floor_mod(coord(0) - 1, n) is coord(0) - 1.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "weft/ir/core/box.hpp"
#include "weft/ir/formula/op.hpp"

namespace weft::detail {

/// A constant plus multiples of atoms. The first `limits::axes` atoms are the cell's coordinates.
struct Linear {
  std::int64_t offset = 0;
  std::vector<std::pair<int, std::int64_t>> terms{};  ///< by rising atom; no factor is 0

  static Linear of_atom(int atom) { return {0, {{atom, 1}}}; }
  [[nodiscard]] bool follows(int axis) const { return terms == of_atom(axis).terms; }
  auto operator<=>(const Linear&) const = default;
};

Linear operator+(const Linear& a, const Linear& b);
Linear operator*(Linear a, std::int64_t factor);

class Subscripts {
 public:
  struct Range {
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
  };

  /// A coord, an input that only its maker knows, or the div, rem, min or max of `a` and `b`.
  struct Atom {
    Op op = Op::coord;
    Linear a{};
    Linear b{};

    auto operator<=>(const Atom&) const = default;
  };

  /// If it `narrows`, it gives up the fewer cells wherever that makes a result simpler. Earlier results stay true.
  explicit Subscripts(const Box& cells, bool narrows = false) : cells_(cells), narrows_(narrows) {}

  [[nodiscard]] const Box& cells() const { return cells_; }
  [[nodiscard]] const Atom& atom(int id) const { return atoms_[id].atom; }
  [[nodiscard]] Range range(const Linear& value) const;

  /// A new atom, which takes that many values in one cell.
  Linear input(Range range, double passes = 1);

  /// How many different values the inputs give these in one cell.
  [[nodiscard]] double passes(const std::vector<Linear>& values) const;

  /// Nothing if the result has no normal form. A comparison has one only if it is the same in all cells: 0 or 1.
  std::optional<Linear> apply(Op op, const Linear& a, const Linear& b);

 private:
  struct Known {
    Atom atom{};
    Range range{};
    std::map<int, double> passes{};  ///< of the inputs within it
  };

  Linear intern(const Atom& atom, Range range);
  [[nodiscard]] std::map<int, double> inputs_of(const std::vector<Linear>& values) const;
  [[nodiscard]] double magnitude(const Linear& value) const;

  /// Whether the value lies in the range, if need be by narrowing to at least that share of the cells.
  bool confine(const Linear& value, Range wanted, double share);
  std::optional<bool> is_at_most(const Linear& a, const Linear& b);

  /// The value as divisor * first + second, where the second is not negative.
  [[nodiscard]] std::pair<Linear, Linear> divide(const Linear& value, std::int64_t divisor) const;
  Linear quotient(const Linear& value, std::int64_t divisor);
  Linear residue(const Linear& value, std::int64_t divisor);
  Linear extreme(Op op, const Linear& a, const Linear& b);

  Box cells_;
  bool narrows_;
  std::vector<Known> atoms_ = std::vector<Known>(limits::axes);
  std::map<Atom, int> ids_;
};

}  // namespace weft::detail
