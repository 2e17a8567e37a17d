#include "tools/bench/rivals/plain.hpp"

#include <array>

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
