// The forward values that the reverse run reads. The recording step stores each into a slot of a tape, which is a field
// with a component for each slot. What a step cannot change is not recorded.
//
//   next = 2 * u - previous + c * laplacian(u)     for the adjoint of `c`:    tape()[slot] = laplacian(u)
//   next = u(-1) * u(1) / u(0)                     for that of `u`:           tape()[slot] = u, with its ghosts
#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/dsl/adjoint/forward_run.hpp"

namespace weft::detail::adjoint {

/// The statements that put values on the tape, and take them off.
struct TapeStatements {
  Statements before{};  ///< the forward kernel
  Statements after{};
  Statements reading{};  ///< before its adjoint
};

class Tape {
 public:
  /// It has room for that many steps in a row. `reverse_time` is the forward `time_step()` in the reverse Program.
  Tape(const ForwardRun& run, std::int64_t steps, const Expr& reverse_time);

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::int64_t bytes() const;

  /// How many steps its fields could hold.
  [[nodiscard]] std::int64_t most_steps() const;

  /// Turns formulas of a kernel's nodes into those that the reverse run can compute. The kernel runs in `box`.
  void replay(const FlatKernel& kernel, const Box& box, std::span<Expr* const> formulas, TapeStatements& statements);

  /// The value that a symbol has where `recording` ends.
  Expr saved(const Symbol& symbol, DType type, Statements& recording, Statements& reading);

  /// A load of the field's recorded values, for one in these cells.
  Expr saved(const Element& element, const Box& cells, Statements& recording);

  /// The walk from the last statement to the first has come to one that changes these, or to the end of a block.
  void forget(int field);
  void forget(const Symbol& symbol);
  void forget_all();

  /// Within a loop each pass has a slot, which `counter` tells in both Programs.
  void enter_loop(const Symbol& counter, std::int64_t passes);
  void leave_loop();

  /// Drops the latest tapes, until that many are left.
  void truncate(std::size_t count);

 private:
  struct Slots {
    Expr recording;
    Expr reading;
    std::int64_t count;
  };

  struct Recorded {
    Field tape;
    Box cells;
  };

  /// A component for each slot, and for each of `width` values. Its cells beyond the interior are ghosts.
  Field new_tape(const std::string& of, DType type, const Box& interior, const Box& cells, const Index& axes,
                 int width);
  Expr saved_number(const Expr& value, const std::string& name, DType type, Statements& recording);
  Expr saved_result(const FlatKernel& kernel, NodeId id, const Box& box, Statements& recording);
  [[nodiscard]] bool is_recorded(const Element& element, const Box& cells) const;
  [[nodiscard]] bool are_results_smaller(const FlatKernel& kernel, const std::vector<NodeId>& results,
                                         const Box& box) const;

  const ForwardRun& run_;
  std::int64_t steps_;
  Expr reverse_time_;
  std::vector<Slots> slots_;  // of the step, and of the loops around the walk
  std::vector<Field> fields_;
  std::vector<std::int64_t> bytes_;                        // of each
  std::map<Variable, Recorded> recorded_;                  // component -1 stands for a tape of all components
  std::map<std::pair<const void*, DType>, Expr> symbols_;  // an untyped symbol may have several types
};

}  // namespace weft::detail::adjoint
