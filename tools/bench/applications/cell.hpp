// What the plain rivals' code for one cell is written with. This file and each application's cells.hpp are also
// compiled at run time for a GPU, so they are C++17 without the standard library.
//
// A kernel is a struct of pointers and numbers with `operator()(mesh, i, j, k)`. It loads before it stores, because
// the compiler cannot know that its arrays are distinct.
#pragma once

#include <cmath>

#if defined(__CUDACC__) || defined(__HIP__)
#define WEFT_CELL __device__ __forceinline__
#define WEFT_UNROLL _Pragma("unroll")
#else
#define WEFT_CELL [[gnu::always_inline]] inline
#define WEFT_UNROLL _Pragma("GCC unroll 19")
#endif

namespace weft::bench::applications {

using Offset = long long;

template <typename T, int N>
struct Values {
  T values[N];  // NOLINT(*-avoid-c-arrays): a GPU has no std::array

  WEFT_CELL T& operator[](int i) { return values[i]; }
  WEFT_CELL const T& operator[](int i) const { return values[i]; }
};

using Cell = Values<int, 3>;

/// The geometry that a kernel's arrays share. On a GPU it is a constant.
struct Mesh {
  int nx, ny, nz;
  Offset y, z, component;  ///< strides
  Offset origin;           ///< from the start of an allocation to the cell (0, 0, 0)

  WEFT_CELL Offset at(int i, int j, int k) const { return i + j * y + k * z; }
  WEFT_CELL Offset at(const Cell& cell) const { return at(cell[0], cell[1], cell[2]); }
  WEFT_CELL int extent(int axis) const { return axis == 0 ? nx : axis == 1 ? ny : nz; }
  WEFT_CELL Offset stride(int axis) const { return axis == 0 ? 1 : axis == 1 ? y : z; }
};

/// The cells from `lower` up to, but without, `upper`.
struct Range {
  Cell lower, upper;
};

// Under Weft's names, so that a template over the type of its numbers also makes formulas.
WEFT_CELL double abs(double x) { return ::fabs(x); }
WEFT_CELL double sqrt(double x) { return ::sqrt(x); }
WEFT_CELL double min(double a, double b) { return a < b ? a : b; }
WEFT_CELL double max(double a, double b) { return a > b ? a : b; }

/// Which values the ghosts repeat. A mirror lies on the outer face of the outermost cell, or on its centre, or on the
/// outermost of values on nodes, of which there is one more than of cells.
enum class Image { Mirror, MirrorOnCell, MirrorOnNode, Periodic };

/// Fills the ghosts at both ends of a line. It runs over the face whose coordinate on the axis is 0.
struct Ghosts {
  double* array;
  int axis;
  Image image;
  int layers = 1;
  int components = 1;
  int negated = -1;  ///< the component that changes sign, if any

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset s = mesh.stride(axis);
    const int last = image == Image::MirrorOnNode ? mesh.extent(axis) : mesh.extent(axis) - 1;
    for (int c = 0; c < components; ++c) {
      double* line = array + c * mesh.component + mesh.at(i, j, k);
      const double sign = c == negated ? -1 : 1;
      for (int layer = 1; layer <= layers; ++layer) {
        const int source = image == Image::Periodic ? last + 1 - layer : image == Image::Mirror ? layer - 1 : layer;
        const double below = line[source * s], above = line[(last - source) * s];
        line[-layer * s] = sign * below;
        line[(last + layer) * s] = sign * above;
      }
    }
  }
};

}  // namespace weft::bench::applications
