#include "tools/bench/rivals/plain.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "tools/bench/constants.hpp"

namespace weft::bench::plain {
namespace {

// Shares the interior's rows among the threads. `row` gets the position of a row's first cell, then its y and z.
template <typename Row>
void for_each_row(const DenseLayout& layout, Row row) {
  const std::int64_t ny = layout.extent(1);
  const std::int64_t nz = layout.extent(2);
  const std::int64_t sy = layout.stride(1);
  const std::int64_t sz = layout.stride(2);
#pragma omp parallel for collapse(2) firstprivate(row)
  for (std::int64_t z = 0; z < nz; ++z) {
    for (std::int64_t y = 0; y < ny; ++y) row(z * sz + y * sy, y, z);
  }
}

// The same for a loop over single cells, which the compiler is told are independent.
template <typename Cell>
void for_each_cell(const DenseLayout& layout, Cell cell) {
  for_each_row(layout, [cell, nx = layout.extent(0)](std::int64_t first, std::int64_t /*y*/, std::int64_t /*z*/) {
#pragma GCC ivdep
    for (std::int64_t i = first; i < first + nx; ++i) cell(i);
  });
}

// The same for a loop that sums what `cell` returns.
template <typename Cell>
double sum_over_cells(const DenseLayout& layout, Cell cell) {
  const std::int64_t nx = layout.extent(0), ny = layout.extent(1), nz = layout.extent(2);
  const std::int64_t sy = layout.stride(1), sz = layout.stride(2);
  double sum = 0;
#pragma omp parallel for collapse(2) firstprivate(cell) reduction(+ : sum)
  for (std::int64_t z = 0; z < nz; ++z) {
    for (std::int64_t y = 0; y < ny; ++y) {
      const std::int64_t first = z * sz + y * sy;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t i = first; i < first + nx; ++i) sum += cell(i);
    }
  }
  return sum;
}

std::int64_t offset_of(const Direction& direction, std::int64_t sy, std::int64_t sz) {
  return direction.step[0] + direction.step[1] * sy + direction.step[2] * sz;
}

}  // namespace

template <typename T>
void jacobi7(Dense<T>& next, const Dense<T>& u) {
  T* __restrict to = next.origin();
  const T* __restrict from = u.origin();
  const std::int64_t sy = u.layout().stride(1);
  const std::int64_t sz = u.layout().stride(2);
  for_each_cell(u.layout(), [=](std::int64_t i) {
    to[i] =
        (from[i] + from[i - 1] + from[i + 1] + from[i - sy] + from[i + sy] + from[i - sz] + from[i + sz]) * T(1.0 / 7);
  });
}

template void jacobi7(Dense<float>&, const Dense<float>&);
template void jacobi7(Dense<double>&, const Dense<double>&);

void wave25(Dense<float>& old, const Dense<float>& u, const Dense<float>& c) {
  float* __restrict to = old.origin();
  const float* __restrict now = u.origin();
  const float* __restrict speed = c.origin();
  const std::int64_t sy = u.layout().stride(1);
  const std::int64_t sz = u.layout().stride(2);
  for_each_cell(u.layout(), [=](std::int64_t i) {
    float laplacian = static_cast<float>(3 * wave_weights[0]) * now[i];
#pragma GCC unroll 4
    for (int r = 1; r <= wave_radius; ++r) {
      laplacian += static_cast<float>(wave_weights[r]) *
                   (now[i - r] + now[i + r] + now[i - r * sy] + now[i + r * sy] + now[i - r * sz] + now[i + r * sz]);
    }
    to[i] = 2 * now[i] - to[i] + speed[i] * laplacian;
  });
}

void hdiff(Dense<double>& out, const Dense<double>& in, const Dense<double>& coefficient) {
  double* __restrict to = out.origin();
  const double* __restrict from = in.origin();
  const double* __restrict k = coefficient.origin();
  const std::int64_t sy = in.layout().stride(1);
  const auto laplacian = [=](std::int64_t i) {
    return 4 * from[i] - (from[i - 1] + from[i + 1] + from[i - sy] + from[i + sy]);
  };
  const auto flux = [=](std::int64_t i, std::int64_t step) {
    const double unlimited = laplacian(i + step) - laplacian(i);
    return unlimited * (from[i + step] - from[i]) > 0 ? 0 : unlimited;
  };
  for_each_cell(in.layout(), [=](std::int64_t i) {
    to[i] = from[i] - k[i] * (flux(i, 1) - flux(i - 1, 1) + flux(i, sy) - flux(i - sy, sy));
  });
}

template <std::size_t Q, typename T>
void lattice_boltzmann(Dense<T>& next, const Dense<T>& f) {
  T* __restrict to = next.origin();
  const T* __restrict from = f.origin();
  const std::int64_t sy = f.layout().stride(1);
  const std::int64_t sz = f.layout().stride(2);
  const std::int64_t sq = f.layout().stride(3);
  // Without fast-math a compiler cannot drop a product with zero, so the lattice's signs are tested instead.
  constexpr auto add_signed = [](T sum, int sign, T term) { return sign == 0 ? sum : sum + T(sign) * term; };
  for_each_cell(f.layout(), [=](std::int64_t i) {
    std::array<T, Q> pulled;
    T density = 0;
    std::array<T, 3> u{};
#pragma GCC unroll 27
    for (std::size_t q = 0; q < Q; ++q) {
      pulled[q] = from[static_cast<std::int64_t>(q) * sq + i - offset_of(lattice<Q>[q], sy, sz)];
      density += pulled[q];
      for (int axis = 0; axis < 3; ++axis) u[axis] = add_signed(u[axis], lattice<Q>[q].step[axis], pulled[q]);
    }
    const T inverse_density = 1 / density;
    for (T& component : u) component *= inverse_density;
    const T at_rest = 1 - T(1.5) * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
#pragma GCC unroll 27
    for (std::size_t q = 0; q < Q; ++q) {
      T cu = -T(0);  // unlike +0, adding this costs nothing
      for (int axis = 0; axis < 3; ++axis) cu = add_signed(cu, lattice<Q>[q].step[axis], u[axis]);
      const T equilibrium = T(lattice<Q>[q].weight) * density * (at_rest + cu * (3 + T(4.5) * cu));
      to[static_cast<std::int64_t>(q) * sq + i] = pulled[q] + T(relaxation_rate) * (equilibrium - pulled[q]);
    }
  });
}

template void lattice_boltzmann<19>(Dense<float>&, const Dense<float>&);
template void lattice_boltzmann<19>(Dense<double>&, const Dense<double>&);
template void lattice_boltzmann<27>(Dense<double>&, const Dense<double>&);

void heat5(double* __restrict next, const double* __restrict u, std::int64_t nx, std::int64_t ny, double alpha) {
  const std::int64_t sy = nx + 2;
  for (std::int64_t y = 0; y < ny; ++y) {
    for (std::int64_t i = y * sy; i < y * sy + nx; ++i) {
      next[i] = u[i] + alpha * (u[i + 1] + u[i - 1] + u[i + sy] + u[i - sy] - 4 * u[i]);
    }
  }
}

double dot(const Dense<double>& a, const Dense<double>& b) {
  const double* __restrict x = a.data();
  const double* __restrict y = b.data();
  const std::int64_t count = a.layout().elements();
  double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (std::int64_t i = 0; i < count; ++i) sum += x[i] * y[i];
  return sum;
}

void red_black(Dense<double>& u, const Dense<double>& rhs) {
  double* __restrict v = u.origin();
  const double* __restrict b = rhs.origin();
  const std::int64_t nx = u.layout().extent(0);
  const std::int64_t sy = u.layout().stride(1);
  const std::int64_t sz = u.layout().stride(2);
  for (const int colour : {0, 1}) {
    for_each_row(u.layout(), [=](std::int64_t first, std::int64_t y, std::int64_t z) {
#pragma GCC ivdep
      for (std::int64_t i = first + (y + z + colour) % 2; i < first + nx; i += 2) {
        v[i] = (v[i - 1] + v[i + 1] + v[i - sy] + v[i + sy] + v[i - sz] + v[i + sz] - b[i]) * (1.0 / 6);
      }
    });
  }
}

template <typename T>
void wrap_around(Dense<T>& u) {
  const DenseLayout& layout = u.layout();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::int64_t run = layout.stride(axis) * layout.layers(axis);
    const std::int64_t period = layout.stride(axis) * layout.extent(axis);
    const std::int64_t pitch = layout.stride(axis + 1);
#pragma omp parallel for
    for (std::int64_t start = 0; start < layout.elements(); start += pitch) {
      T* line = u.data() + start;
      std::copy_n(line + period, run, line);
      std::copy_n(line + run, run, line + run + period);
    }
  }
}

template void wrap_around(Dense<float>&);
template void wrap_around(Dense<double>&);

void tridiagonal(Dense<double>& x, const Dense<double>& lower, const Dense<double>& diagonal,
                 const Dense<double>& upper, const Dense<double>& right) {
  const std::int64_t nx = x.layout().extent(0), ny = x.layout().extent(1), nz = x.layout().extent(2);
  const std::int64_t sy = x.layout().stride(1), sz = x.layout().stride(2);
#pragma omp parallel
  {
    std::vector<double> factors(nx * nz), values(nx * nz);
    double* __restrict f = factors.data();
    double* __restrict v = values.data();
#pragma omp for
    for (std::int64_t y = 0; y < ny; ++y) {
      const double* __restrict a = lower.origin() + y * sy;
      const double* __restrict b = diagonal.origin() + y * sy;
      const double* __restrict c = upper.origin() + y * sy;
      const double* __restrict d = right.origin() + y * sy;
      double* __restrict to = x.origin() + y * sy;
#pragma GCC ivdep
      for (std::int64_t i = 0; i < nx; ++i) {
        f[i] = c[i] / b[i];
        v[i] = d[i] / b[i];
      }
      for (std::int64_t z = 1; z < nz; ++z) {
#pragma GCC ivdep
        for (std::int64_t i = 0; i < nx; ++i) {
          const double pivot = 1 / (b[z * sz + i] - a[z * sz + i] * f[(z - 1) * nx + i]);
          f[z * nx + i] = c[z * sz + i] * pivot;
          v[z * nx + i] = (d[z * sz + i] - a[z * sz + i] * v[(z - 1) * nx + i]) * pivot;
        }
      }
      std::copy_n(v + (nz - 1) * nx, nx, to + (nz - 1) * sz);
      for (std::int64_t z = nz - 1; z-- > 0;) {
#pragma GCC ivdep
        for (std::int64_t i = 0; i < nx; ++i) to[z * sz + i] = v[z * nx + i] - f[z * nx + i] * to[(z + 1) * sz + i];
      }
    }
  }
}

void cg(Dense<double>& x, const Dense<double>& b, Dense<double>& r, Dense<double>& p, Dense<double>& q,
        int iterations) {
  const double* __restrict right = b.origin();
  double* __restrict solution = x.origin();
  double* __restrict residual = r.origin();
  double* __restrict along = p.origin();
  double* __restrict image = q.origin();
  const DenseLayout& layout = x.layout();
  const std::int64_t sy = layout.stride(1), sz = layout.stride(2);
  double norm = sum_over_cells(layout, [=](std::int64_t i) {
    solution[i] = 0;
    residual[i] = along[i] = right[i];
    return right[i] * right[i];
  });
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const double alpha = norm / sum_over_cells(layout, [=](std::int64_t i) {
                           image[i] = 6 * along[i] - (along[i - 1] + along[i + 1] + along[i - sy] + along[i + sy] +
                                                      along[i - sz] + along[i + sz]);
                           return along[i] * image[i];
                         });
    const double new_norm = sum_over_cells(layout, [=](std::int64_t i) {
      solution[i] += alpha * along[i];
      residual[i] -= alpha * image[i];
      return residual[i] * residual[i];
    });
    const double beta = new_norm / norm;
    for_each_cell(layout, [=](std::int64_t i) { along[i] = residual[i] + beta * along[i]; });
    norm = new_norm;
  }
}

void bounce_back(Dense<double>& f, std::span<const std::int32_t> cells, std::span<const std::int32_t> directions) {
  double* __restrict populations = f.origin();
  const std::int64_t sy = f.layout().stride(1);
  const std::int64_t sz = f.layout().stride(2);
  const std::int64_t sq = f.layout().stride(3);
#pragma omp parallel for firstprivate(cells, directions)
  for (std::size_t link = 0; link < directions.size(); ++link) {
    const std::int64_t i = cells[3 * link] + cells[3 * link + 1] * sy + cells[3 * link + 2] * sz;
    const std::int64_t q = directions[link];
    populations[(18 - q) * sq + i + offset_of(lattice<19>[q], sy, sz)] = populations[q * sq + i];
  }
}

}  // namespace weft::bench::plain
