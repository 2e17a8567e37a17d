#include "tools/bench/applications/application.hpp"
#include "tools/bench/applications/cloverleaf/problem.hpp"

namespace weft::bench::applications::cloverleaf {
namespace {

/// The value `along` cells on in the direction of the axis, and `across` cells on in the other.
Expr on(const Expr& value, int axis, int along, int across = 0) {
  return shift(value, axis == 0 ? Index{along, across} : Index{across, along});
}

Expr jump(const Expr& value, int axis) { return on(value, axis, 1) - value; }

Expr on_node(const Expr& cell) {
  return 0.25 * (shift(cell, {-1, -1}) + shift(cell, {0, -1}) + cell + shift(cell, {-1, 0}));
}

/// Twice the mean velocity on a cell's lower face.
Expr on_face(const Field& velocity, int axis) { return velocity()[axis] + on(velocity()[axis], axis, 0, 1); }

/// Van Leer's correction to the donor's value, when `share` of the donor leaves it.
Expr limited(const Expr& behind, const Expr& donor, const Expr& ahead, const Expr& share) {
  const Expr up = donor - behind, down = ahead - donor;
  const Expr slope = min(min(abs(up), abs(down)), ((1 + share) * abs(up) + (2 - share) * abs(down)) * (1.0 / 6));
  return where(up * down > 0, copysign(slope, down), 0);
}

/// The value that a flux carries from place -1 to place 0, or back. `share` shapes the slope and `used` scales it.
Expr upwind(const Expr& value, int axis, const Expr& forward, const Expr& share, const Expr& used) {
  const auto at = [&](int if_forward, int if_back) {
    return where(forward, on(value, axis, if_forward), on(value, axis, if_back));
  };
  return at(-1, 0) + (1 - used) * limited(at(-2, 1), at(-1, 0), at(0, -1), share);
}

Statement mirror(const Field& cells) { return fill_ghosts(cells, Reflect{}); }

Program mirror_velocity(const Field& velocity) {
  const auto along = [&](int axis, int c) {
    return fill_ghosts(velocity()[c], Reflect{c == axis, Wall::OnCell}, both_faces(axis));
  };
  return {along(1, 0), along(1, 1), along(0, 0), along(0, 1)};
}

/// The original mirrors a flux about its outermost row of faces on all four sides.
Program mirror_flux(const Field& flux, int normal) {
  return {fill_ghosts(flux, Reflect{normal == 1, Wall::OnCell}, both_faces(1)),
          fill_ghosts(flux, Reflect{normal == 0, Wall::OnCell}, both_faces(0))};
}

struct State {
  Field density, energy, velocity;
};

struct Model {
  Extents shape;
  CellSize size = cell_size_in(shape);
  double volume = size.volume();
  Field density{"density", 2}, energy{"energy", 2};
  Field velocity{"velocity", 2, {.components = {2}, .shape = {shape[0] + 1, shape[1] + 1}}};
  std::array<Field, 2> swept{faces("swept x", 0), faces("swept y", 1)};
  Symbol dt{"dt"}, limit{"limit"};

  static Field cells(const std::string& name) { return Field::temporary(name, 2); }
  Field nodes(const std::string& name, const Index& components = {}) const {
    return Field::temporary(name, 2, {.components = components, .shape = {shape[0] + 1, shape[1] + 1}});
  }
  Field faces(const std::string& name, int axis) const {
    return Field::temporary(name, 2, {.shape = {shape[0] + 1 - axis, shape[1] + axis}});
  }
  State state(const std::string& name) const {
    return {cells("density " + name), cells("energy " + name), nodes("velocity " + name, {2})};
  }

  Expr shock_viscosity(const Field& pressure) const {
    const double dx = size.dx, dy = size.dy;
    const Expr u = velocity()[0], v = velocity()[1];
    const Expr du = jump(on_face(velocity, 0), 0), dv = jump(on_face(velocity, 1), 1);
    const Expr shear = 0.5 * jump(u + on(u, 0, 1), 1) / dy + 0.5 * jump(v + on(v, 1, 1), 0) / dx;
    const Expr px = (pressure(1, 0) - pressure(-1, 0)) / (2 * dx), py = (pressure(0, 1) - pressure(0, -1)) / (2 * dy);
    const Expr squeeze =
        (0.5 * du / dx * px * px + 0.5 * dv / dy * py * py + shear * px * py) / max(px * px + py * py, tiny);
    const Expr gx = max(abs(px), tiny), gy = max(abs(py), tiny), g = sqrt(gx * gx + gy * gy);
    const Expr length = min(dx * g / gx, dy * g / gy);
    return where(squeeze > 0 || dx * du + dy * dv >= 0, 0, 2 * density() * length * length * squeeze * squeeze);
  }

  Expr stable_step(const Field& pressure, const Field& viscosity) const {
    const Expr signal = sqrt((kappa * pressure() + 2 * viscosity()) / density());
    Expr step = 0.7 * min(size.dx, size.dy) / max(signal, tiny), growth = 0.0;
    for (const int axis : {0, 1}) {
      const Expr flow = on_face(velocity, axis) * size.area(axis);
      step = min(step, volume / max(max(abs(flow), abs(on(flow, axis, 1))), tiny * volume));
      growth = growth + jump(flow, axis) / (2 * volume);
    }
    return min(step, where(growth < -tiny, -0.7 / growth, 1e21));
  }

  /// Density and energy after the cell has gained this much volume.
  std::pair<Expr, Expr> expanded(const Expr& gain, const Expr& stress) const {
    return {density() * (volume / (volume + gain)), energy() - stress / density() * gain * (1 / volume)};
  }

  Program lagrangian(const State& moved) const {
    const Field pressure = cells("pressure"), viscosity = cells("viscosity"), halfway = cells("pressure halfway");
    const auto spread = [&](int axis) { return size.area(axis) * jump(on_face(velocity, axis), axis); };
    const auto [early_density, early_energy] = expanded(0.25 * dt * (spread(0) + spread(1)), pressure() + viscosity());
    const Expr stress = halfway() + viscosity();
    const auto accelerate = [&](int axis) {
      const Expr push = on(jump(stress + on(stress, axis, 0, -1), axis), axis, -1) * size.area(axis);
      return moved.velocity()[axis] = velocity()[axis] - 0.5 * dt / (on_node(density()) * volume) * push;
    };
    const auto sweep = [&](int axis) {
      return swept[axis]() = 0.25 * dt * size.area(axis) * (on_face(velocity, axis) + on_face(moved.velocity, axis));
    };
    const auto [late_density, late_energy] = expanded(jump(swept[0](), 0) + jump(swept[1](), 1), stress);
    return {
        mirror(density),
        mirror(energy),
        pressure() = (kappa - 1) * density() * energy(),
        viscosity() = shock_viscosity(pressure),
        mirror(viscosity),
        set_min(limit, stable_step(pressure, viscosity)),
        set_scalar(dt, min(limit, min(1.5 * dt, longest_step))),
        halfway() = (kappa - 1) * early_density * early_energy,
        mirror(halfway),
        stage({accelerate(0), accelerate(1)}, {.name = "accelerate"}),
        sweep(0),
        sweep(1),
        stage({moved.density() = late_density, moved.energy() = late_energy}, {.name = "work"}),
        mirror_flux(swept[0], 0),
        mirror_flux(swept[1], 1),
        mirror(moved.density),
        mirror(moved.energy),
    };
  }

  /// Moves mass, energy and momentum back onto the fixed mesh along one axis.
  Program remap(const State& to, const State& from, int axis, bool first) const {
    const std::string tag = std::string(axis == 0 ? " x" : " y") + (first ? "1" : "2");
    const Field mass_flux = faces("mass flux" + tag, axis), heat_flux = faces("heat flux" + tag, axis);
    const Field node_flux = nodes("node flux" + tag), node_mass = nodes("node mass" + tag);
    const Field momentum_flux = nodes("momentum flux" + tag, {2});

    const Expr after = first ? volume + jump(swept[1 - axis](), 1 - axis) : Expr(volume);
    const Expr before = after + jump(swept[axis](), axis), mass_before = from.density() * before;
    const Expr forward = swept[axis]() > 0;
    const auto of_donor = [axis](const Expr& way, const Expr& value) { return where(way, on(value, axis, -1), value); };
    const Expr share = abs(swept[axis]()) / of_donor(forward, before);
    const Expr mass_share = abs(mass_flux()) / of_donor(forward, mass_before);
    const Expr mass_after = mass_before - jump(mass_flux(), axis);
    const Expr heat_after = from.energy() * mass_before - jump(heat_flux(), axis);

    // The dual mesh: a node's flux crosses the centres of the cells below it on the axis.
    const Expr node_before = node_mass() + jump(node_flux(), axis), node_forward = node_flux() >= 0;
    const Expr node_share = abs(node_flux()) / of_donor(node_forward, node_before);
    const auto carry = [&](int c) {
      return momentum_flux()[c] = node_flux() * upwind(from.velocity()[c], axis, node_forward, node_share, node_share);
    };
    const auto update = [&](int c) {
      return to.velocity()[c] = (from.velocity()[c] * node_before - jump(momentum_flux()[c], axis)) / node_mass();
    };
    return {
        mass_flux() = swept[axis]() * upwind(from.density(), axis, forward, share, share),
        heat_flux() = mass_flux() * upwind(from.energy(), axis, forward, share, mass_share),
        stage({to.density() = mass_after / after, to.energy() = heat_after / mass_after}, {.name = "cells" + tag}),
        mirror(to.density),
        mirror(to.energy),
        mirror_flux(mass_flux, axis),
        mirror_velocity(from.velocity),
        node_flux() = on_node(mass_flux()),
        node_mass() = on_node(to.density() * after),
        stage({carry(0), carry(1)}, {.name = "momentum flux" + tag}),
        stage({update(0), update(1)}, {.name = "nodes" + tag}),
    };
  }

  Program step() const {
    const State moved = state("moved"), between = state("between"), fixed{density, energy, velocity};
    const auto both = [&](int axis) {
      return Program{remap(between, moved, axis, true), remap(fixed, between, 1 - axis, false)};
    };
    return {lagrangian(moved), if_then(time_step() % 2 == 0, both(0), both(1))};
  }
};

/// The number by which the original checks itself.
std::vector<Figure> kinetic_energy(const NamedArrays<double>& results) {
  const Dense<double>&density = results.at("density"), &velocity = results.at("velocity");
  const Extents& shape = density.layout().shape;
  const std::int64_t row = velocity.layout().stride(1);
  double sum = 0;
  for (int c = 0; c < 2; ++c) {
    for (std::int64_t j = 0; j < shape[1]; ++j) {
      for (std::int64_t i = 0; i < shape[0]; ++i) {
        const double* v = velocity.data() + c * velocity.layout().stride(3) + j * row + i;
        sum += density.data()[j * shape[0] + i] *
               (v[0] * v[0] + v[1] * v[1] + v[row] * v[row] + v[row + 1] * v[row + 1]) / 4;
      }
    }
  }
  return {{.name = "kinetic energy", .value = 0.5 * cell_size_in(shape).volume() * sum}};
}

}  // namespace

Application<double> application(const Settings& settings) {
  const bool on_cpu = settings.device.is_host();
  const Model model{settings.shape(Extents(2, on_cpu ? 1920 : 3840), 4)};
  return {.name = "cloverleaf",
          .shape = model.shape,
          .steps = settings.steps.value_or(on_cpu ? 36 : 87),
          .make_problem = make_problem,
          .results = {"density", "energy", "velocity"},
          .tolerance = 1e-8,
          .program = model.step(),
          .prepare = [dt = model.dt](Simulation& sim) { sim.set(dt, longest_step); },
          .plain = plain_step,
          .figures = kinetic_energy};
}

}  // namespace weft::bench::applications::cloverleaf
