// The standard workloads that are Programs, as a user writes them. Tests use these too.
#pragma once

#include "tools/bench/formulas.hpp"

namespace weft::bench {

inline constexpr int program_steps = 32;
inline constexpr int cg_iterations = 20;

/// With coefficients from 0.5 to 1.5 times this, wave25 is stable.
inline constexpr double stable_wave_scale = 0.1;

/// A sweep whose output becomes its first input.
inline Program stepping(const Formula& formula) {
  return {stage(formula.assignments), swap_buffers(formula.inputs.front(), formula.output)};
}

/// The Thomas algorithm along z. The diagonal must dominate.
struct Tridiagonal {
  Field lower{"lower", 3}, diagonal{"diagonal", 3}, upper{"upper", 3}, right{"right", 3}, x{"x", 3};

  [[nodiscard]] Program program() const {
    const Field factor = Field::temporary("factor", 3), value = Field::temporary("value", 3);
    const Expr pivot = 1 / (diagonal() - lower() * factor(0, 0, -1));
    return {
        stage({factor() = upper() / diagonal(), value() = right() / diagonal()},
              {.iteration_slice = {{}, {}, Slice::at(0)}}),
        stage({factor() = upper() * pivot, value() = (right() - lower() * value(0, 0, -1)) * pivot},
              {.iteration_slice = {{}, {}, {.start = 1}}, .sweep = Sweep{2}}),
        stage(x() = value(), {.iteration_slice = {{}, {}, Slice::at(-1)}}),
        stage(x() = value() - factor() * x(0, 0, 1),
              {.iteration_slice = {{}, {}, {.stop = -1}}, .sweep = Sweep{2, true}}),
    };
  }
};

/// Conjugate gradients for the 7-point Laplacian from x = 0. The ghosts of `p` must be 0.
struct ConjugateGradients {
  Field x{"x", 3}, b{"b", 3}, r{"r", 3}, p{"p", 3};

  [[nodiscard]] Program program() const {
    const Field q = Field::temporary("q", 3);
    const Symbol norm("norm"), new_norm("new_norm"), curvature("curvature"), alpha("alpha"), beta("beta");
    const Program iteration{
        q() = 6 * p() - (p(-1, 0, 0) + p(1, 0, 0) + p(0, -1, 0) + p(0, 1, 0) + p(0, 0, -1) + p(0, 0, 1)),
        set_sum(curvature, p() * q()),
        set_scalar(alpha, norm / curvature),
        x() += alpha * p(),
        r() -= alpha * q(),
        set_sum(new_norm, r() * r()),
        set_scalar(beta, new_norm / norm),
        set_scalar(norm, new_norm),
        p() = r() + beta * p(),
    };
    return {stage({x() = 0, r() = b(), p() = b(), set_sum(norm, b() * b())}), repeat(cg_iterations, iteration)};
  }
};

}  // namespace weft::bench
