#pragma once

#include <cstdint>
#include <vector>

#include "weft/weft.hpp"

namespace weft::test {

/// A time step in array code: stencils with all kinds of pads, rolls, walls and regions. Ranks can share all of it, and
/// it has no sum whose order matters.
class RandomTensorStep {
 public:
  explicit RandomTensorStep(std::uint64_t seed);

  [[nodiscard]] const Index& shape() const { return shape_; }

  /// Takes a few steps, by calls or as a loop and perhaps in forced tiles, and freezes the state.
  [[nodiscard]] std::vector<Array> run_in(const ArrayContext& context) const;

 private:
  std::uint64_t seed_;
  Index shape_;
};

bool have_same_bits(const Array& a, const Array& b);

}  // namespace weft::test
