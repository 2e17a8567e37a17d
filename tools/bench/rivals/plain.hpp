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

/// Copies the interior into the ghosts, as periodic boundaries do.
template <typename T>
void wrap_around(Dense<T>& u);

/// Solves lower x(z-1) + diagonal x(z) + upper x(z+1) = right in every column, one plane of columns at a time.
void tridiagonal(Dense<double>& x, const Dense<double>& lower, const Dense<double>& diagonal,
                 const Dense<double>& upper, const Dense<double>& right);

/// Conjugate gradients for the 7-point Laplacian from x = 0. `r`, `p` and `q` are workspace, and p's ghosts are 0.
void cg(Dense<double>& x, const Dense<double>& b, Dense<double>& r, Dense<double>& p, Dense<double>& q, int iterations);

/// Link-wise bounce-back on D3Q19. `cells` holds x, y and z of a fluid cell for each link, and `directions` the
/// direction in which its solid neighbour lies.
void bounce_back(Dense<double>& f, std::span<const std::int32_t> cells, std::span<const std::int32_t> directions);

}  // namespace weft::bench::plain
