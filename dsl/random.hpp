// Counter-based random numbers: formulas of the seed, the step and the cell, with no state to store.
#pragma once

#include <array>

#include "weft/ir/formula/expr.hpp"

namespace weft {

/// Philox 4x32-10. The words of the counter and the key are integers, cast to u32; the result is four u32.
std::array<Expr, 4> philox(const std::array<Expr, 4>& counter, const std::array<Expr, 2>& key);

/// The random numbers of each cell at one step. The same call gives the same number; calls that differ in function,
/// type or `draw` give independent ones. Neighbouring draws share one evaluation of Philox, so count them from 0.
class Random {
 public:
  /// For cells of `rank` axes. The seed and the step are integers of up to 64 bits.
  Random(int rank, const Expr& seed, const Expr& step = 0);

  /// A u32.
  [[nodiscard]] Expr bits(int draw = 0) const;

  /// An f32 or f64 in [0, 1), with the same bits on every target.
  [[nodiscard]] Expr uniform(DType type = f64, int draw = 0) const;

  /// An f32 or f64 of mean 0 and variance 1. It uses math functions, so its last bits may differ between machines.
  [[nodiscard]] Expr normal(DType type = f64, int draw = 0) const;

 private:
  std::array<Expr, 4> counter_;
  Expr key_;
};

}  // namespace weft
