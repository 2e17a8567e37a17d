#include "tools/bench/applications/cloverleaf/problem.hpp"
#include "tools/bench/applications/loops.hpp"

namespace weft::bench::applications::cloverleaf {
namespace {

class PlainStep {
 public:
  explicit PlainStep(Workspace<double>& space)
      : space_(space),
        mesh_(space.mesh(space.problem().shape, layers + 1)),  // the last node lies among a cell's ghosts
        cells_(interior_of(mesh_)),
        nodes_(grown(grown(cells_, 0, 0, 1), 1, 0, 1)),
        dt_(space.list(std::vector{longest_step})),
        rate_(space.zeros(1)) {
    const auto array = [&](int components = 1) { return space.zeros(mesh_, components); };
    lagrangian_ = {.size = cell_size_in(space.problem().shape),
                   .gas = {space.load("density", mesh_), space.load("energy", mesh_), space.load("velocity", mesh_)},
                   .moved = {array(), array(), array(2)},
                   .viscosity = array(),
                   .stress = array(),
                   .swept_x = array(),
                   .swept_y = array(),
                   .dt = dt_};
    remap_ = {.mass_flux = array(),
              .heat_flux = array(),
              .node_flux = array(),
              .node_mass = array(),
              .momentum_flux = array(2),
              .volume = lagrangian_.size.volume()};
    mirror(lagrangian_.gas);
  }

  /// The first remap works in place.
  void operator()(int step) const {
    move_with_the_gas();
    step % 2 == 0 ? remap<0>(lagrangian_.moved, true) : remap<1>(lagrangian_.moved, true);
    step % 2 == 0 ? remap<1>(lagrangian_.gas, false) : remap<0>(lagrangian_.gas, false);
  }

 private:
  static constexpr int layers = 2;

  template <typename Kernel>
  void run(const Range& range, const Kernel& kernel) const {
    for_each(space_, mesh_, range, kernel);
  }

  /// Corners too.
  void mirror(const Ghosts& along_x, const Ghosts& along_y) const {
    const Range all = grown(grown(nodes_, 0, layers, layers), 1, layers, layers);
    fill_ghosts(space_, mesh_, all, along_x);
    fill_ghosts(space_, mesh_, all, along_y);
  }

  void mirror(double* cells) const { mirror({cells, 0, Image::Mirror, layers}, {cells, 1, Image::Mirror, layers}); }

  void mirror(const Gas& gas) const {
    mirror(gas.density);
    mirror(gas.energy);
  }

  /// The original mirrors a flux about its outermost row of faces on all four sides.
  void mirror_flux(double* flux, int normal) const {
    const auto along = [&](int axis) {
      return axis == normal ? Ghosts{flux, axis, Image::MirrorOnNode, layers, 1, 0}
                            : Ghosts{flux, axis, Image::MirrorOnCell, layers};
    };
    mirror(along(0), along(1));
  }

  void move_with_the_gas() const {
    find_max(space_, mesh_, cells_, Viscosity{lagrangian_}, rate_);
    run(list_of(1), ChooseStep{dt_, rate_});
    run(cells_, Predict{lagrangian_});
    mirror(lagrangian_.stress);
    run(nodes_, Accelerate{lagrangian_});
    run(nodes_, Work{lagrangian_});
    mirror_flux(lagrangian_.swept_x, 0);
    mirror_flux(lagrangian_.swept_y, 1);
    mirror(lagrangian_.moved);
  }

  template <int Axis>
  void remap(const Gas& to, bool first) const {
    Remap remap = remap_;
    remap.to = to;
    remap.from = lagrangian_.moved;
    remap.swept = Axis == 0 ? lagrangian_.swept_x : lagrangian_.swept_y;
    remap.swept_across = Axis == 0 ? lagrangian_.swept_y : lagrangian_.swept_x;
    remap.pending = first ? 1 : 0;
    run(grown(cells_, Axis, 0, 1), CellFluxes<Axis>{remap});
    run(cells_, RemapCells<Axis>{remap});
    mirror(to);
    mirror_flux(remap.mass_flux, Axis);
    fill_ghosts(space_, mesh_, nodes_, {remap.from.velocity, Axis, Image::MirrorOnNode, layers, 2, Axis});
    run(grown(nodes_, Axis, 1, 2), NodeMasses<Axis>{remap});
    run(grown(nodes_, Axis, 0, 1), MomentumFluxes<Axis>{remap});
    run(nodes_, RemapNodes<Axis>{remap});
  }

  Workspace<double>& space_;
  Mesh mesh_;
  Range cells_, nodes_;
  double *dt_, *rate_;
  Lagrangian lagrangian_{};
  Remap remap_{};
};

}  // namespace

Stepper plain_step(Workspace<double>& space) { return PlainStep(space); }

}  // namespace weft::bench::applications::cloverleaf
