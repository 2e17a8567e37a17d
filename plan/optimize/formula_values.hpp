// Numbers the formulas of neighbouring stages, so that those which differ only by a shift have one number.
//
//   a() = exp(u(1)) - exp(u())
//   b() = shift(exp(u()), {-1})        all three are one value, at the offsets 1, 0 and -1
//
// value_numbers.hpp does this for lowered kernels, to count their work. Only formulas can be cut and lowered again.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "weft/ir/lower/typing.hpp"
#include "weft/plan/optimize/kernel_group.hpp"

namespace weft::detail {

struct ShiftedValue {
  int value = 0;
  Offset offset{};

  friend auto operator<=>(const ShiftedValue&, const ShiftedValue&) = default;
};

struct FormulaValue {
  Op op = Op::constant;  ///< that it costs as much as
  FormulaType type{i64};
  std::vector<ShiftedValue> operands{};  ///< their numbers are smaller
  Varies axes = 0;                       ///< along which a shift changes it
  std::optional<int> field{};            ///< if it is a load at a fixed offset
  bool is_movable = true;                ///< an earlier stage can compute it, in any cell
  bool has_data = false;                 ///< however it folds, a field with all axes goes into it
  bool is_product = false;               ///< as it is written
  bool is_term = false;                  ///< it is a product in a sum, and so decides about an fma
  TagSet tags{};                         ///< of the formulas and assignments around it

  /// Whether loading it from a temporary leaves every bit of its users as it is.
  [[nodiscard]] bool is_storable() const {
    return is_movable && has_data && !is_term && !type.weak && is_float(type.dtype);
  }
};

struct NumberedStage {
  Task* task;
  std::vector<Expr> nodes{};  ///< operands before their users
  std::unordered_map<const ExprNode*, ShiftedValue> values{};
  std::vector<ShiftedValue> roots{};

  [[nodiscard]] const KernelTask& kernel() const { return *task->as<KernelTask>(); }
};

class FormulaValues {
 public:
  /// Numbers the large stages among tasks that hold no others. Values of coordinates along the `periodic` axes cannot
  /// move, since a temporary repeats there.
  FormulaValues(const Plan& plan, std::span<Task> tasks, Varies periodic);

  [[nodiscard]] const std::vector<NumberedStage>& stages() const { return stages_; }
  [[nodiscard]] int size() const { return static_cast<int>(values_.size()); }
  [[nodiscard]] const FormulaValue& operator[](int value) const { return values_[value]; }

  [[nodiscard]] ShiftedValue moved_by(ShiftedValue shifted, const Offset& offset) const;

  /// The value and all that it is computed from.
  [[nodiscard]] std::set<ShiftedValue> parts_of(const ShiftedValue& whole) const;

 private:
  /// What tells a value from others with the same operation and operands.
  struct Leaf {
    const void* identity = nullptr;  ///< of a field or a symbol
    int writes = 0;                  ///< that it has had
    DType type = i64;
    std::uint64_t number = 0;  ///< a constant's bits, a component or an axis

    friend auto operator<=>(const Leaf&, const Leaf&) = default;
  };
  using Key = std::tuple<Arithmetic, Op, Leaf, std::vector<ShiftedValue>>;

  void add_stage(Task& task);
  ShiftedValue number(const ExprNode& node, FormulaType type, const NumberedStage& stage);
  ShiftedValue number_load(const ExprNode& load, FormulaValue value, const KernelTask& kernel);
  ShiftedValue intern(const KernelTask& kernel, Op op, const Leaf& leaf, FormulaValue value);
  ShiftedValue add_fixed(FormulaValue value, const KernelTask& kernel);

  const Plan& plan_;
  Varies periodic_;
  std::vector<NumberedStage> stages_;
  std::vector<FormulaValue> values_;
  std::map<Key, int> numbers_;
  std::unordered_map<const void*, int> writes_;
  std::set<const void*> stage_locals_;  // fields and symbols whose values arise within the current stage
};

}  // namespace weft::detail
