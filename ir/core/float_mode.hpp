#pragma once

#include <xmmintrin.h>

namespace weft::detail {

/// Gives this thread the floating-point mode of a kernel, and puts the old one back.
class FloatModeScope {
 public:
  explicit FloatModeScope(bool flush_denormals) : saved_(_mm_getcsr()) {
    const unsigned wanted = nearest_without_traps | (flush_denormals ? flush_inputs_and_results : 0);
    // Writing the register is slow, and it usually holds the right mode already.
    changed_ = (saved_ & ~status_flags) != wanted;
    if (changed_) _mm_setcsr(wanted);
  }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() {
    if (changed_) _mm_setcsr(saved_);
  }

 private:
  static constexpr unsigned status_flags = 0x3f;
  static constexpr unsigned nearest_without_traps = 0x1f80;
  static constexpr unsigned flush_inputs_and_results = 0x8040;

  unsigned saved_;
  bool changed_;
};

}  // namespace weft::detail
