// Numbers the values of kernels so that those which differ only by a shift have one number. The work of a kernel that
// is not lowered yet is then the set of the values that it computes, each at an offset from the cell.
//
//   t() = u(1) * u(1) + u() * u()       has the values u, u * u and their sum
//   v() = t() + t(1), with t inlined    computes u * u at the offsets 0, 1 and 2, and not four times
#pragma once

#include <map>
#include <set>
#include <vector>

#include "weft/ir/kernel/body.hpp"
#include "weft/plan/optimize/kernel_group.hpp"

namespace weft::detail {

struct ValueAt {
  int value = 0;
  Offset offset{};

  friend auto operator<=>(const ValueAt&, const ValueAt&) = default;
};

class ValueNumbers {
 public:
  struct Value {
    std::vector<ValueAt> operands{};
    Varies axes = 0;                    ///< along which a shift changes it
    double cost = 0;                    ///< see `arithmetic_cost`
    const FieldAccess* load = nullptr;  ///< one of those that it is, if it is a load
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
  [[nodiscard]] ValueAt shifted(ValueAt at, const Offset& shift) const;

  /// Adds the roots and all that they are computed from to `added`, but for what is `known`. Stops at about `most`.
  void collect(std::vector<ValueAt> roots, const std::set<ValueAt>& known, std::set<ValueAt>& added,
               std::size_t most) const;

 private:
  using Key = std::tuple<Op, DType, std::uint64_t, std::string, std::vector<ValueAt>>;

  ValueAt number(Key key, Value value);

  const Plan& plan_;
  std::vector<Value> values_;
  std::map<Key, int> numbers_;
  std::map<const Task*, Roots> roots_;
};

}  // namespace weft::detail
