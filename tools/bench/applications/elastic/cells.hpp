#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::elastic {

constexpr float dx = 10, dt = 8e-4f, dt_over_dx = dt / dx;
constexpr int receiver_count = 64;

/// The staggered difference of order 2 R, half a cell up along the stride.
template <int R>
WEFT_CELL float up(const float* p, Offset s) {
  if constexpr (R == 2) {
    return 9.f / 8 * (p[s] - p[0]) - 1.f / 24 * (p[2 * s] - p[-s]);
  } else {
    return 1225.f / 1024 * (p[s] - p[0]) - 245.f / 3072 * (p[2 * s] - p[-s]) + 49.f / 5120 * (p[3 * s] - p[-2 * s]) -
           5.f / 7168 * (p[4 * s] - p[-3 * s]);
  }
}

template <int R>
WEFT_CELL float down(const float* p, Offset s) {
  return up<R>(p - s, s);
}

struct Earth {
  float *vx, *vy, *vz, *xx, *yy, *zz, *xy, *xz, *yz;
  const float *buoyancy, *lambda, *mu;
  const float *sponge_x, *sponge_y, *sponge_z;

  WEFT_CELL float damping(int i, int j, int k) const { return sponge_x[i] * (sponge_y[j] * sponge_z[k]); }
};

/// Above the surface, the stresses on it are images of the opposite sign.
template <int R>
struct FreeSurface : Earth {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), z = mesh.z;
    zz[c] = 0;
    WEFT_UNROLL
    for (int layer = 1; layer <= R; ++layer) {
      zz[c - layer * z] = -zz[c + layer * z];
      xz[c - layer * z] = -xz[c + (layer - 1) * z];
      yz[c - layer * z] = -yz[c + (layer - 1) * z];
    }
  }
};

template <int R>
struct Velocity : Earth {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), y = mesh.y, z = mesh.z;
    const float d = damping(i, j, k), h = 0.5f * dt_over_dx;
    const float* b = buoyancy + c;
    const float u = vx[c] + h * (b[0] + b[1]) * (up<R>(xx + c, 1) + down<R>(xy + c, y) + down<R>(xz + c, z));
    const float v = vy[c] + h * (b[0] + b[y]) * (down<R>(xy + c, 1) + up<R>(yy + c, y) + down<R>(yz + c, z));
    const float w = vz[c] + h * (b[0] + b[z]) * (down<R>(xz + c, 1) + down<R>(yz + c, y) + up<R>(zz + c, z));
    vx[c] = d * u;
    vy[c] = d * v;
    vz[c] = d * w;
  }
};

template <int R, bool OnSurface>
struct Stress : Earth {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), y = mesh.y, z = mesh.z;
    const float d = damping(i, j, k), h = 0.25f * dt_over_dx;
    const float* m = mu + c;
    const float ex = down<R>(vx + c, 1), ey = down<R>(vy + c, y);
    const float ez = OnSurface ? -lambda[c] / (lambda[c] + 2 * m[0]) * (ex + ey) : down<R>(vz + c, z);
    const float pressure = lambda[c] * (ex + ey + ez);
    const float sxx = xx[c] + dt_over_dx * (pressure + 2 * m[0] * ex);
    const float syy = yy[c] + dt_over_dx * (pressure + 2 * m[0] * ey);
    const float szz = zz[c] + dt_over_dx * (pressure + 2 * m[0] * ez);
    const float sxy = xy[c] + h * (m[0] + m[1] + m[y] + m[1 + y]) * (up<R>(vx + c, y) + up<R>(vy + c, 1));
    const float sxz = xz[c] + h * (m[0] + m[1] + m[z] + m[1 + z]) * (up<R>(vx + c, z) + up<R>(vz + c, 1));
    const float syz = yz[c] + h * (m[0] + m[y] + m[z] + m[y + z]) * (up<R>(vy + c, z) + up<R>(vz + c, y));
    xx[c] = d * sxx;
    yy[c] = d * syy;
    zz[c] = d * szz;
    xy[c] = d * sxy;
    xz[c] = d * sxz;
    yz[c] = d * syz;
  }
};

/// One of the eight cells around a point, from the lowest of them.
WEFT_CELL Cell corner(int number) { return {number & 1, number >> 1 & 1, number >> 2}; }

/// Runs over the list of corners.
struct Explosion : Earth {
  Cell cell;
  const float *weights, *amount;

  WEFT_CELL void operator()(const Mesh& mesh, int, int number, int) const {
    const Offset c = mesh.at(cell) + mesh.at(corner(number));
    const float part = weights[number] * *amount;
    xx[c] += part;
    yy[c] += part;
    zz[c] += part;
  }
};

/// Runs over the list of receivers.
struct Record {
  const float* vz;
  const Cell* cells;
  const float* weights;
  float* samples;
  Offset trace_length;

  WEFT_CELL void operator()(const Mesh& mesh, int, int receiver, int) const {
    float sample = 0;
    for (int number = 0; number < 8; ++number) {
      sample += weights[receiver + receiver_count * number] * vz[mesh.at(cells[receiver]) + mesh.at(corner(number))];
    }
    samples[receiver * trace_length] = sample;
  }
};

}  // namespace weft::bench::applications::elastic
