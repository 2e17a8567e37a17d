// Numbers the values of kernels so that those which differ only by a shift have one number. The work of a kernel that
// is not lowered yet is then the set of the values that it computes, each at an offset from the cell.
//
//   t() = u(1) * u(1) + u() * u()       has the values u, u * u and their sum
//   v() = t() + t(1), with t inlined    computes u * u at the offsets 0, 1 and 2, and not four times
//
// In place of a coordinate of the cell there may stand any subscript, so t.at(coord(0) / 2) can be inlined too.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/ir/access/subscripts.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/optimize/kernel_group.hpp"

namespace weft::detail {

struct ValueAt {
  int value = 0;
  Offset offset{};
  std::array<int, limits::axes> base{};  ///< what the offset counts from: 0 for the cell, or a subscript in `Sites`

  friend auto operator<=>(const ValueAt&, const ValueAt&) = default;
};

/// The subscripts at which one kernel computes values.
struct Sites {
  Subscripts subscripts;
  std::vector<Linear> bases{{}};
  std::map<Linear, int> numbers{};
  std::map<ValueAt, Linear> indices{};

  [[nodiscard]] Linear coordinate(const ValueAt& at, int axis) const;
  void set_coordinate(ValueAt& at, int axis, Linear value);

  /// How often the loops around it make a cell come to this place.
  [[nodiscard]] double passes(const ValueAt& at) const;
};

class ValueNumbers {
 public:
  struct Value {
    std::vector<ValueAt> operands{};
    Varies axes = 0;                     ///< along which a shift changes it
    double cost = 0;                     ///< see `arithmetic_cost`
    Variable variable{};                 ///< if it is the load of one element of a field
    const FieldAccess* loose = nullptr;  ///< if it is any other load
    std::optional<int> element{};        ///< it only stands for this load, at the coordinates that its operands give
    Op op = Op::load;
    std::int64_t number = 0;     ///< a constant's value, or a coordinate's axis
    double passes = 1;           ///< of its own stage's loops that it varies with
    std::optional<int> depth{};  ///< of its formula, if that is a short one of i64
    bool has_work = false;       ///< it is more than arithmetic on coordinates that costs nothing
  };

  /// What a kernel computes in each cell.
  struct Roots {
    std::vector<ValueAt> all{};
    std::map<Variable, std::vector<ValueAt>> stored{};  ///< with the loads that the kernel makes for nothing
  };

  explicit ValueNumbers(const Plan& plan) : plan_(plan) {}

  /// The task must outlive this.
  const Roots& of(const Task& task);

  [[nodiscard]] const Value& operator[](int value) const { return values_[value]; }

  /// A value that is given relative to the cell, for another place.
  [[nodiscard]] ValueAt moved_to(ValueAt at, const ValueAt& place) const;

  /// The number of the version's load.
  int element(Version version, Variable variable);

  /// Adds the roots and all that they are computed from to `added`, but for what is `known`. Stops at about `most`.
  void collect(std::vector<ValueAt> roots, const std::set<ValueAt>& known, std::set<ValueAt>& added, Sites& sites,
               std::size_t most) const;

 private:
  using Key = std::tuple<Op, DType, std::int64_t, std::string, std::vector<ValueAt>>;

  ValueAt number(Key key, Value value);
  ValueAt index_operation(Op op, std::int64_t payload, std::vector<ValueAt> operands = {});
  ValueAt number(const Subscript& subscript, const std::vector<ValueAt>& nodes);
  Linear index_of(const ValueAt& at, Sites& sites) const;

  const Plan& plan_;
  std::vector<Value> values_;
  std::map<Key, int> numbers_;
  std::map<const Task*, Roots> roots_;
};

}  // namespace weft::detail
