// The loop nests that a careful person writes: run-time sizes, OpenMP and restrict, at -O3 for the host's CPU.
// Their results are what every other contender is checked against. The arrays of one call share one layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tools/bench/harness/dense.hpp"

namespace weft::bench::plain {

template <typename T>
void jacobi7(Dense<T>& next, const Dense<T>& u);
void wave25(Dense<float>& old, const Dense<float>& u, const Dense<float>& c);
void hdiff(Dense<double>& out, const Dense<double>& in, const Dense<double>& coefficient);

/// Pull streaming and a compressible BGK collision on `lattice<Q>`.
template <std::size_t Q, typename T>
void lattice_boltzmann(Dense<T>& next, const Dense<T>& f);

/// The five-point heat step on one thread, for grids too small to share.
void heat5(double* next, const double* u, std::int64_t nx, std::int64_t ny, double alpha);

double dot(const Dense<double>& a, const Dense<double>& b);

/// One Gauss-Seidel sweep in place: first the cells whose coordinates have an even sum, then the others.
void red_black(Dense<double>& u, const Dense<double>& rhs);

/// Link-wise bounce-back on D3Q19. `cells` holds x, y and z of a fluid cell for each link, and `directions` the
/// direction in which its solid neighbour lies.
void bounce_back(Dense<double>& f, std::span<const std::int32_t> cells, std::span<const std::int32_t> directions);

}  // namespace weft::bench::plain
