// The plain rivals' loops over cells: OpenMP on the host, and a launch on a GPU.
#pragma once

#include <omp.h>
#include <xmmintrin.h>

#include <type_traits>
#include <utility>

#include "tools/bench/applications/workspace.hpp"

// Says that the next loop's iterations are independent. Under `omp simd`, g++ would keep a cell's arrays in memory.
#ifdef __clang__
#define WEFT_INDEPENDENT _Pragma("omp simd")
#else
#define WEFT_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace weft::bench::applications {

inline Range interior_of(const Mesh& mesh) { return {{0, 0, 0}, {mesh.nx, mesh.ny, mesh.nz}}; }

/// The places (0, j, 0) of a list, which threads share as they do rows.
inline Range list_of(std::size_t count) { return {{0, 0, 0}, {1, static_cast<int>(count), 1}}; }

inline Range grown(Range range, int axis, int below, int above) {
  range.lower[axis] -= below;
  range.upper[axis] += above;
  return range;
}

/// The layer whose coordinate on the axis is 0.
inline Range face_of(Range range, int axis) {
  range.lower[axis] = 0;
  range.upper[axis] = 1;
  return range;
}

inline bool is_worth_threads(const Range& range) {
  Offset cells = 1;
  for (int axis = 0; axis < 3; ++axis) cells *= range.upper[axis] - range.lower[axis];
  return cells > 1024;
}

/// The calling thread's part of the numbers below `count`, as a first and an end.
inline std::pair<int, int> share_of_thread(Offset count) {
  return {count * omp_get_thread_num() / omp_get_num_threads(),
          count * (omp_get_thread_num() + 1) / omp_get_num_threads()};
}

/// Calls `row(j, k)` on the host. Like Weft's Programs, the applications in f32 flush denormals.
template <typename T, typename Row>
void for_each_row(const Range& range, Row row) {
  constexpr unsigned flush_to_zero = 0x8040;
#pragma omp parallel firstprivate(row) if (is_worth_threads(range))
  {
    const unsigned mode = _mm_getcsr();
    if (std::is_same_v<T, float>) _mm_setcsr(mode | flush_to_zero);
#pragma omp for collapse(2) nowait
    for (int k = range.lower[2]; k < range.upper[2]; ++k) {
      for (int j = range.lower[1]; j < range.upper[1]; ++j) row(j, k);
    }
    _mm_setcsr(mode);
  }
}

template <typename T, typename Kernel>
void for_each(Workspace<T>& space, const Mesh& mesh, const Range& range, const Kernel& kernel) {
  if (!space.on_host()) {
    space.launcher().launch(mesh, range, kernel);
    return;
  }
  for_each_row<T>(range, [mesh, kernel, begin = range.lower[0], end = range.upper[0]](int j, int k) {
    WEFT_INDEPENDENT
    for (int i = begin; i < end; ++i) kernel(mesh, i, j, k);
  });
}

inline void fill_ghosts(Workspace<double>& space, const Mesh& mesh, const Range& range, const Ghosts& ghosts) {
  for_each(space, mesh, face_of(range, ghosts.axis), ghosts);
}

/// Stores the largest of 0 and the numbers that the kernel returns. `result` lies in the workspace.
template <typename Kernel>
void find_max(Workspace<double>& space, Mesh mesh, const Range& range, Kernel kernel, double* result) {
  if (!space.on_host()) {
    space.launcher().launch(mesh, range, kernel, Reduction::Max, result);
    return;
  }
  const int begin = range.lower[0], end = range.upper[0];
  double largest = 0;
#pragma omp parallel for collapse(2) firstprivate(mesh, kernel, begin, end) \
    reduction(max : largest) if (is_worth_threads(range))
  for (int k = range.lower[2]; k < range.upper[2]; ++k) {
    for (int j = range.lower[1]; j < range.upper[1]; ++j) {
#pragma omp simd reduction(max : largest)
      for (int i = begin; i < end; ++i) largest = max(largest, kernel(mesh, i, j, k));
    }
  }
  *result = largest;
}

/// Likewise for the sum over a list.
template <typename Kernel>
void add_up(Workspace<double>& space, const Mesh& mesh, int count, const Kernel& kernel, double* result) {
  if (!space.on_host()) {
    space.launcher().launch(mesh, list_of(count), kernel, Reduction::Sum, result);
    return;
  }
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) if (is_worth_threads(list_of(count)))
  for (int j = 0; j < count; ++j) sum += kernel(mesh, 0, j, 0);
  *result = sum;
}

}  // namespace weft::bench::applications
