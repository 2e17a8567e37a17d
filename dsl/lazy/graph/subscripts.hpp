// The integer arithmetic that says which element of a node a cell reads. It knows the range of every value, and so
// drops each remainder and clamp that the cells of a box do not need.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "weft/ir/core/box.hpp"

namespace weft::detail::graph {

/// A constant plus multiples of atoms. The first `limits::axes` atoms are the cell's coordinates.
struct Linear {
  std::int64_t offset = 0;
  std::vector<std::pair<int, std::int64_t>> terms{};  ///< by rising atom; no factor is 0

  static Linear of_atom(int atom) { return {0, {{atom, 1}}}; }
  [[nodiscard]] bool is_zero() const { return offset == 0 && terms.empty(); }
  auto operator<=>(const Linear&) const = default;
};

Linear operator+(const Linear& a, const Linear& b);
Linear operator+(Linear a, std::int64_t offset);
Linear operator*(Linear a, std::int64_t factor);

/// An element of a node: one subscript for each axis.
using Site = std::vector<Linear>;

/// The cell's own coordinates.
Site cell_site(int rank);

struct Range {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

/// | kind     | value                                         |
/// |----------|-----------------------------------------------|
/// | loop     | runs from 0 to b; a tells loops apart         |
/// | quotient | floor(of[0] / a)                              |
/// | residue  | of[0] modulo a                                |
/// | clamped  | of[0], kept from a to b                       |
/// | folded   | the lower of of[0] and a - of[0]              |
/// | element  | node a at the site `of`, which is from 0 to b |
struct Atom {
  enum class Kind : std::uint8_t { coordinate, loop, quotient, residue, clamped, folded, element };
  Kind kind = Kind::coordinate;
  Site of{};
  std::int64_t a = 0;
  std::int64_t b = 0;

  auto operator<=>(const Atom&) const = default;
};

class Subscripts {
 public:
  explicit Subscripts(const Box& cells);

  [[nodiscard]] const Box& cells() const { return cells_; }
  [[nodiscard]] const Atom& atom(int id) const { return atoms_[id].atom; }
  [[nodiscard]] Range range(const Linear& value) const;

  /// Goes on with a part of the cells. All that was worked out so far stays true.
  void narrow(const Box& part) { cells_ = part; }

  /// Those of the given cells in which the value lies in the range, if that is known to be a box.
  [[nodiscard]] std::optional<Box> where_within(const Box& cells, const Linear& value, Range wanted) const;

  /// How many different sites the loops around it make of a site in one cell.
  [[nodiscard]] double passes(const Site& site) const;

  Linear loop(std::int64_t length);
  Linear quotient(const Linear& value, std::int64_t divisor);
  Linear residue(const Linear& value, std::int64_t divisor);
  Linear clamped(const Linear& value, Range bounds);
  Linear folded(const Linear& value, std::int64_t sum);
  Linear element(int node, const Site& site, std::int64_t highest);

 private:
  struct Known {
    Atom atom;
    Range range;
    std::vector<int> loops;
  };

  Linear intern(const Atom& atom, Range range);
  [[nodiscard]] std::vector<int> loops_of(const Site& site) const;

  /// The value as divisor * first + second.
  [[nodiscard]] std::pair<Linear, Linear> divide(const Linear& value, std::int64_t divisor) const;

  Box cells_;
  std::vector<Known> atoms_;
  std::map<Atom, int> ids_;
};

/// Rounds down; the divisor is positive.
constexpr std::int64_t floor_quotient(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace weft::detail::graph
