#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::multigrid {

struct Level {
  double *u, *f;
  double h;

  /// A neighbour beyond a wall is minus the cell itself. The ghosts hold 0, so that no sweep has to fill them.
  WEFT_CELL double neighbours(const Mesh& mesh, int i, int j, int k) const {
    const double* p = u + mesh.at(i, j, k);
    const int walls = on_wall(i, mesh.nx) + on_wall(j, mesh.ny) + on_wall(k, mesh.nz);
    return p[-1] + p[1] + p[-mesh.y] + p[mesh.y] + p[-mesh.z] + p[mesh.z] - walls * p[0];
  }

  WEFT_CELL double residual(const Mesh& mesh, int i, int j, int k) const {
    return f[mesh.at(i, j, k)] + (neighbours(mesh, i, j, k) - 6 * u[mesh.at(i, j, k)]) * (1 / (h * h));
  }

  WEFT_CELL static int on_wall(int line, int extent) { return line == 0 || line == extent - 1 ? 1 : 0; }
};

/// Runs over the pairs of cells along x, and relaxes the one of its colour.
struct Relax : Level {
  int colour;

  WEFT_CELL void operator()(const Mesh& mesh, int pair, int j, int k) const {
    const int i = 2 * pair + ((j + k + colour) & 1);
    u[mesh.at(i, j, k)] = (neighbours(mesh, i, j, k) + h * h * f[mesh.at(i, j, k)]) * (1.0 / 6);
  }
};

/// These two run over the coarse cells, and are given the fine mesh.
struct Restrict {
  Level fine, coarse;
  Mesh coarse_mesh;

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    double sum = 0;
    WEFT_UNROLL
    for (int child = 0; child < 8; ++child) {
      sum += fine.residual(mesh, 2 * i + (child & 1), 2 * j + (child >> 1 & 1), 2 * k + (child >> 2));
    }
    coarse.f[coarse_mesh.at(i, j, k)] = sum / 8;
    coarse.u[coarse_mesh.at(i, j, k)] = 0;
  }
};

struct Correct {
  Level fine, coarse;
  Mesh coarse_mesh;

  /// The weight of a cell against that of its neighbour is 3 to 1. Beyond a wall, the neighbour is minus the cell.
  WEFT_CELL static double weight(int line, int side, int extent) {
    return line + side < 0 || line + side >= extent ? 0.5 : 0.75;
  }

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const double* p = coarse.u + coarse_mesh.at(i, j, k);
    Values<double, 8> corrected;
    WEFT_UNROLL
    for (int child = 0; child < 8; ++child) {
      const int x = child & 1, y = child >> 1 & 1, z = child >> 2;
      const Offset sx = 2 * x - 1, sy = (2 * y - 1) * coarse_mesh.y, sz = (2 * z - 1) * coarse_mesh.z;
      const double wx = weight(i, 2 * x - 1, coarse_mesh.nx), wy = weight(j, 2 * y - 1, coarse_mesh.ny);
      const double near = wy * (wx * p[0] + 0.25 * p[sx]) + 0.25 * (wx * p[sy] + 0.25 * p[sy + sx]);
      const double far = wy * (wx * p[sz] + 0.25 * p[sz + sx]) + 0.25 * (wx * p[sz + sy] + 0.25 * p[sz + sy + sx]);
      corrected[child] =
          fine.u[mesh.at(2 * i + x, 2 * j + y, 2 * k + z)] + (weight(k, 2 * z - 1, coarse_mesh.nz) * near + 0.25 * far);
    }
    WEFT_UNROLL
    for (int child = 0; child < 8; ++child) {
      fine.u[mesh.at(2 * i + (child & 1), 2 * j + (child >> 1 & 1), 2 * k + (child >> 2))] = corrected[child];
    }
  }
};

}  // namespace weft::bench::applications::multigrid
