#pragma once

#include "tools/bench/applications/cell.hpp"

namespace weft::bench::applications::cloverleaf {

constexpr double kappa = 1.4, tiny = 1e-16, longest_step = 0.04;

/// Every cell's, since the mesh is uniform.
struct CellSize {
  double dx, dy;

  WEFT_CELL double width(int axis) const { return axis == 0 ? dx : dy; }
  WEFT_CELL double area(int axis) const { return width(1 - axis); }
  WEFT_CELL double volume() const { return dx * dy; }
};

/// Velocity has two components, on the node at a cell's lower corner.
struct Gas {
  double *density, *energy, *velocity;
};

WEFT_CELL double pick(bool condition, double if_true, double if_false) { return condition ? if_true : if_false; }

WEFT_CELL double around_node(const Mesh& mesh, const double* cell) {
  return 0.25 * (cell[-1 - mesh.y] + cell[-mesh.y] + cell[0] + cell[-1]);
}

/// Twice the mean velocity through a cell's lower face.
WEFT_CELL double through_face(const Mesh& mesh, const double* velocity, int axis) {
  const double* normal = velocity + axis * mesh.component;
  return normal[0] + normal[mesh.stride(1 - axis)];
}

WEFT_CELL double stretch(const Mesh& mesh, const double* velocity, int axis) {
  return through_face(mesh, velocity + mesh.stride(axis), axis) - through_face(mesh, velocity, axis);
}

/// What the kernels of the Lagrangian step share. Its result is `moved`, and the volumes that the faces have swept.
struct Lagrangian {
  CellSize size;
  Gas gas, moved;
  double *viscosity, *stress, *swept_x, *swept_y;
  const double* dt;

  WEFT_CELL double pressure(Offset c) const { return (kappa - 1) * gas.density[c] * gas.energy[c]; }

  /// Density and energy after the cell has gained this much volume.
  WEFT_CELL Values<double, 2> expanded(Offset c, double gain, double under) const {
    return {gas.density[c] * (size.volume() / (size.volume() + gain)),
            gas.energy[c] - under / gas.density[c] * gain * (1 / size.volume())};
  }
};

/// Also returns the inverse of the cell's longest stable step.
struct Viscosity : Lagrangian {
  WEFT_CELL double operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), y = mesh.y;
    const double *u = gas.velocity + c, *v = u + mesh.component;
    const double half_x = 0.5 / size.dx, half_y = 0.5 / size.dy, du = stretch(mesh, u, 0), dv = stretch(mesh, u, 1);
    const double shear = half_y * ((u[y] + u[y + 1]) - (u[0] + u[1])) + half_x * ((v[1] + v[y + 1]) - (v[0] + v[y]));
    const double px = half_x * (pressure(c + 1) - pressure(c - 1)), py = half_y * (pressure(c + y) - pressure(c - y));
    const double squeeze =
        (half_x * du * px * px + half_y * dv * py * py + shear * px * py) / max(px * px + py * py, tiny);
    const double gx = max(abs(px), tiny), gy = max(abs(py), tiny);
    const double length = sqrt(gx * gx + gy * gy) / max(2 * half_x * gx, 2 * half_y * gy);
    const double in_shock = 2 * gas.density[c] * length * length * squeeze * squeeze;
    const double value = pick(squeeze > 0, 0, pick(size.dx * du + size.dy * dv >= 0, 0, in_shock));

    const double sound = sqrt((kappa * pressure(c) + 2 * value) / gas.density[c]) * (2 * max(half_x, half_y) / 0.7);
    const double flow_x = 2 * half_x * max(abs(through_face(mesh, u, 0)), abs(through_face(mesh, u + 1, 0)));
    const double flow_y = 2 * half_y * max(abs(through_face(mesh, u, 1)), abs(through_face(mesh, u + y, 1)));
    const double shrinking = -(half_x * du + half_y * dv) * (1 / 0.7);
    viscosity[c] = value;
    return max(max(sound, shrinking), max(flow_x, flow_y));
  }
};

/// Runs once.
struct ChooseStep {
  double* dt;
  const double* rate;

  WEFT_CELL void operator()(const Mesh&, int, int, int) const { *dt = min(1 / *rate, min(1.5 * *dt, longest_step)); }
};

/// The pressure half a step on, plus the viscosity.
struct Predict : Lagrangian {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k);
    const double* u = gas.velocity + c;
    const double gain = 0.25 * *dt * (size.area(0) * stretch(mesh, u, 0) + size.area(1) * stretch(mesh, u, 1));
    const Values<double, 2> early = expanded(c, gain, pressure(c) + viscosity[c]);
    stress[c] = (kappa - 1) * early[0] * early[1] + viscosity[c];
  }
};

struct Accelerate : Lagrangian {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), y = mesh.y;
    const double* s = stress + c;
    const double yield = 0.5 * *dt / (around_node(mesh, gas.density + c) * size.volume());
    const double u = gas.velocity[c] - yield * (size.area(0) * ((s[0] + s[-y]) - (s[-1] + s[-1 - y])));
    const double v = gas.velocity[mesh.component + c] - yield * (size.area(1) * ((s[0] + s[-1]) - (s[-y] + s[-1 - y])));
    moved.velocity[c] = u;
    moved.velocity[mesh.component + c] = v;
  }
};

/// Runs over the nodes. What it stores beyond the faces or the cells, their ghosts then replace.
struct Work : Lagrangian {
  WEFT_CELL double swept(const Mesh& mesh, Offset c, int axis) const {
    return 0.25 * *dt * size.area(axis) *
           (through_face(mesh, gas.velocity + c, axis) + through_face(mesh, moved.velocity + c, axis));
  }

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k);
    const double x = swept(mesh, c, 0), y = swept(mesh, c, 1);
    const Values<double, 2> late =
        expanded(c, (swept(mesh, c + 1, 0) - x) + (swept(mesh, c + mesh.y, 1) - y), stress[c]);
    swept_x[c] = x;
    swept_y[c] = y;
    moved.density[c] = late[0];
    moved.energy[c] = late[1];
  }
};

/// The value that a flux carries from `p[-s]` to `p[0]` or back, with van Leer's limiter. `share` of the donor shapes
/// the slope, and `used` scales it.
WEFT_CELL double carried(const double* p, Offset s, bool forward, double share, double used) {
  const double donor = pick(forward, p[-s], p[0]);
  const double up = donor - pick(forward, p[-2 * s], p[s]), down = pick(forward, p[0], p[-s]) - donor;
  const double slope = min(min(abs(up), abs(down)), ((1 + share) * abs(up) + (2 - share) * abs(down)) * (1.0 / 6));
  return donor + (1 - used) * pick(up * down > 0, ::copysign(slope, down), 0);
}

/// What the kernels share that move mass, energy and momentum back onto the fixed mesh along one axis.
struct Remap {
  Gas to, from;
  const double *swept, *swept_across;
  double *mass_flux, *heat_flux, *node_flux, *node_mass, *momentum_flux;
  double volume;
  double pending;  ///< 1 while the remap across the axis is still to come, and 0 after it

  template <int Axis>
  WEFT_CELL double volume_after(const Mesh& mesh, Offset c) const {
    return volume + pending * (swept_across[c + mesh.stride(1 - Axis)] - swept_across[c]);
  }
  template <int Axis>
  WEFT_CELL double volume_before(const Mesh& mesh, Offset c) const {
    return volume_after<Axis>(mesh, c) + (swept[c + mesh.stride(Axis)] - swept[c]);
  }
  template <int Axis>
  WEFT_CELL double node_mass_before(const Mesh& mesh, Offset c) const {
    return node_mass[c] + (node_flux[c + mesh.stride(Axis)] - node_flux[c]);
  }
};

template <int Axis>
struct CellFluxes : Remap {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), s = mesh.stride(Axis);
    const bool forward = swept[c] > 0;
    const double donor_volume = pick(forward, volume_before<Axis>(mesh, c - s), volume_before<Axis>(mesh, c));
    const double donor_mass = donor_volume * pick(forward, from.density[c - s], from.density[c]);
    const double share = abs(swept[c]) / donor_volume;
    const double mass = swept[c] * carried(from.density + c, s, forward, share, share);
    const double heat = mass * carried(from.energy + c, s, forward, share, abs(mass) / donor_mass);
    mass_flux[c] = mass;
    heat_flux[c] = heat;
  }
};

template <int Axis>
struct RemapCells : Remap {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), s = mesh.stride(Axis);
    const double before = from.density[c] * volume_before<Axis>(mesh, c),
                 after = before - (mass_flux[c + s] - mass_flux[c]);
    const double density = after / volume_after<Axis>(mesh, c);
    const double energy = (from.energy[c] * before - (heat_flux[c + s] - heat_flux[c])) / after;
    to.density[c] = density;
    to.energy[c] = energy;
  }
};

/// The dual mesh: a node's flux crosses the centres of the cells below it on the axis.
template <int Axis>
struct NodeMasses : Remap {
  WEFT_CELL double mass(const Mesh& mesh, Offset c) const { return to.density[c] * volume_after<Axis>(mesh, c); }

  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), y = mesh.y;
    const double flux = around_node(mesh, mass_flux + c);
    node_mass[c] = 0.25 * (mass(mesh, c - 1 - y) + mass(mesh, c - y) + mass(mesh, c) + mass(mesh, c - 1));
    node_flux[c] = flux;
  }
};

template <int Axis>
struct MomentumFluxes : Remap {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), s = mesh.stride(Axis);
    const bool forward = node_flux[c] >= 0;
    const double share =
        abs(node_flux[c]) / pick(forward, node_mass_before<Axis>(mesh, c - s), node_mass_before<Axis>(mesh, c));
    const double u = node_flux[c] * carried(from.velocity + c, s, forward, share, share);
    const double v = node_flux[c] * carried(from.velocity + mesh.component + c, s, forward, share, share);
    momentum_flux[c] = u;
    momentum_flux[mesh.component + c] = v;
  }
};

template <int Axis>
struct RemapNodes : Remap {
  WEFT_CELL void operator()(const Mesh& mesh, int i, int j, int k) const {
    const Offset c = mesh.at(i, j, k), e = mesh.component + c, s = mesh.stride(Axis);
    const double before = node_mass_before<Axis>(mesh, c), inverse = 1 / node_mass[c];
    const double u = (from.velocity[c] * before - (momentum_flux[c + s] - momentum_flux[c])) * inverse;
    const double v = (from.velocity[e] * before - (momentum_flux[e + s] - momentum_flux[e])) * inverse;
    to.velocity[c] = u;
    to.velocity[e] = v;
  }
};

}  // namespace weft::bench::applications::cloverleaf
