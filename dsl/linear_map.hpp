// A kernel or a Program as a function from one vector to another. <weft/matrix_free.hpp> hands it to Eigen.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "weft/jit/kernel.hpp"
#include "weft/sim/simulation.hpp"

namespace weft::detail {

class LinearMap {
 public:
  LinearMap(DType type, Simulation& simulation, const Field& input, const Field& output);
  LinearMap(DType type, const Kernel& kernel, const Field& input, const Field& output,
            const std::vector<Argument>& arguments);

  [[nodiscard]] std::int64_t inputs() const { return inputs_; }
  [[nodiscard]] std::int64_t outputs() const { return outputs_; }

  /// `x` has `size` elements, which must be `inputs()`, and `y` has `outputs()`.
  void apply(const void* x, std::int64_t size, void* y) const;

 private:
  void measure(DType type, const Field& input, const Field& output);

  std::function<Array()> input_;
  std::function<Array()> output_;
  std::function<void()> run_;
  std::int64_t inputs_ = 0;
  std::int64_t outputs_ = 0;
};

}  // namespace weft::detail
