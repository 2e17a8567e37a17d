// The standard workloads as a user writes them. Tests use these too.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "tools/bench/constants.hpp"

namespace weft::bench {

/// A sweep over three axes that writes one field.
struct Formula {
  Field output;
  std::vector<Field> inputs;
  std::vector<Assignment> assignments;
};

/// The mean of a cell and its six neighbours.
inline Formula jacobi7(DType dtype = f64) {
  const Field u("u", 3, {.dtype = dtype}), next("next", 3, {.dtype = dtype});
  const Expr sum = u() + u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1);
  return {next, {u}, {next() = sum * (1.0 / 7)}};
}

/// A leapfrog step of the wave equation with an order-8 Laplacian. The new time level replaces the old.
inline Formula wave25(DType dtype = f32) {
  const Field u("u", 3, {.dtype = dtype}), c("c", 3, {.dtype = dtype}), old("old", 3, {.dtype = dtype});
  Expr laplacian = 3 * wave_weights[0] * u();
  for (int r = 1; r <= wave_radius; ++r) {
    laplacian += wave_weights[r] * (u(-r, 0, 0) + u(r, 0, 0) + u(0, -r, 0) + u(0, r, 0) + u(0, 0, -r) + u(0, 0, r));
  }
  return {old, {u, c}, {old() = 2 * u() - old() + c() * laplacian}};
}

/// Horizontal diffusion: a Laplacian, its flux-limited differences along x and y, and their divergence.
inline Formula hdiff(DType dtype = f64) {
  const Field in("in", 3, {.dtype = dtype}), out("out", 3, {.dtype = dtype});
  const Field coefficient("coefficient", 3, {.dtype = dtype});
  const Expr laplacian = 4 * in() - (in(-1, 0, 0) + in(1, 0, 0) + in(0, -1, 0) + in(0, 1, 0));
  const auto flux = [&](const Index& step) {
    const Expr unlimited = shift(laplacian, step) - laplacian;
    return where(unlimited * (in(step)-in()) > 0, 0, unlimited);
  };
  const Expr flux_x = flux({1, 0, 0}), flux_y = flux({0, 1, 0});
  const Expr divergence = flux_x - shift(flux_x, {-1, 0, 0}) + flux_y - shift(flux_y, {0, -1, 0});
  return {out, {in, coefficient}, {out() = in() - coefficient() * divergence}};
}

/// Pull streaming and a compressible BGK collision on `lattice<Q>`. The suffix tells the fields of several apart.
template <std::size_t Q>
Formula lattice_boltzmann(DType dtype = f64, const std::string& suffix = "") {
  const FieldOptions options{.dtype = dtype, .components = {Q}};
  const Field f("f" + suffix, 3, options), next("next" + suffix, 3, options);

  // Terms with a zero velocity are left out, because 0 * x is not 0 for every float.
  const auto add_signed = [](Expr& sum, int sign, const Expr& term) {
    if (sign != 0) sum = sign > 0 ? sum + term : sum - term;
  };
  std::array<Expr, Q> pulled;
  Expr density = 0;
  std::array<Expr, 3> u{0, 0, 0};
  for (std::size_t q = 0; q < Q; ++q) {
    const std::array<int, 3>& step = lattice<Q>[q].step;
    pulled[q] = f(-step[0], -step[1], -step[2])[q];
    density += pulled[q];
    for (int axis = 0; axis < 3; ++axis) add_signed(u[axis], step[axis], pulled[q]);
  }
  const Expr inverse_density = 1 / density;
  for (Expr& component : u) component *= inverse_density;
  const Expr at_rest = 1 - 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);

  Formula formula{next, {f}, {}};
  for (std::size_t q = 0; q < Q; ++q) {
    Expr cu = 0;
    for (int axis = 0; axis < 3; ++axis) add_signed(cu, lattice<Q>[q].step[axis], u[axis]);
    const Expr equilibrium = lattice<Q>[q].weight * density * (at_rest + cu * (3 + 4.5 * cu));
    formula.assignments.push_back(next()[q] = pulled[q] + relaxation_rate * (equilibrium - pulled[q]));
  }
  return formula;
}

inline Formula lbm19(DType dtype = f64) { return lattice_boltzmann<19>(dtype); }

}  // namespace weft::bench
