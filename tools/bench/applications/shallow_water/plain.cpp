#include "tools/bench/applications/loops.hpp"
#include "tools/bench/applications/shallow_water/problem.hpp"

namespace weft::bench::applications::shallow_water {
namespace {

/// A thread's sweep over some rows. It keeps speeds and fluxes for a row or two, with three components in each.
class RowSweep {
 public:
  RowSweep(const Mesh& mesh, const Stage& stage)
      : mesh_(mesh), stage_(stage), apart_(mesh.nx + 10), scratch_(15 * apart_) {}

  void run(int begin, int end) {
    const auto row = [this](int number) { return scratch_.data() + 1 + 3 * number * apart_; };
    double *here = row(0), *above = row(1), *x = row(2), *south = row(3), *north = row(4);
    find_speeds(begin - 1, here);
    for (int j = begin - 1; j < end; ++j) {
      find_speeds(j + 1, above);
      find_fluxes<1>(j, here, above, north);
      if (j >= begin) {
        find_fluxes<0>(j, here, here + 1, x);
        for (int c = 0; c < 3; ++c) update(j, c, x + c * apart_, south + c * apart_, north + c * apart_);
      }
      std::swap(here, above);
      std::swap(south, north);
    }
  }

 private:
  /// Both velocities, and the celerity.
  void find_speeds(int j, double* speeds) const {
    const double* water = stage_.from + mesh_.at(0, j, 0);
    const Offset n = mesh_.component, apart = apart_;
    const int end = mesh_.nx + 1;
    WEFT_INDEPENDENT
    for (int i = -1; i < end; ++i) {
      const double depth = water[i], inverse = 1 / depth;
      speeds[i] = water[n + i] * inverse;
      speeds[apart + i] = water[2 * n + i] * inverse;
      speeds[2 * apart + i] = sqrt(gravity * depth);
    }
  }

  /// Through the upper faces, from the speeds on their two sides.
  template <int Axis>
  void find_fluxes(int j, const double* left, const double* right, double* fluxes) const {
    const double* water = stage_.from + mesh_.at(0, j, 0);
    const Offset n = mesh_.component, apart = apart_, s = mesh_.stride(Axis);
    const int end = mesh_.nx;
    const auto side = [=](const double* p, const double* speeds) {
      return Side<double>{p[0], p[(1 + Axis) * n], p[(2 - Axis) * n], speeds[Axis * apart], speeds[2 * apart]};
    };
    WEFT_INDEPENDENT
    for (int i = Axis == 0 ? -1 : 0; i < end; ++i) {
      const Values<double, 3> flux = flux_between<Axis>(side(water + i, left + i), side(water + s + i, right + i));
      fluxes[i] = flux[0];
      fluxes[apart + i] = flux[1];
      fluxes[2 * apart + i] = flux[2];
    }
  }

  void update(int j, int c, const double* x, const double* south, const double* north) const {
    const Stage stage = stage_;
    const Offset row = mesh_.at(0, j, 0), at = c * mesh_.component + row;
    const double* slope = (c == 2 ? stage.slope_y : stage.slope_x) + row;
    const double pull = c == 0 ? 0 : gravity;
    const int end = mesh_.nx;
    WEFT_INDEPENDENT
    for (int i = 0; i < end; ++i) {
      const double tendency = -((x[i] - x[i - 1]) + (north[i] - south[i])) - pull * stage.from[row + i] * slope[i];
      if (stage.next != nullptr) stage.next[at + i] = stage.first[at + i] + stage.lead * tendency;
      stage.sum[at + i] = stage.old_sum[at + i] + stage.share * tendency;
    }
  }

  Mesh mesh_;
  Stage stage_;
  Offset apart_;
  std::vector<double> scratch_;
};

void sweep_on_host(const Mesh& mesh, const Stage& stage) {
#pragma omp parallel
  {
    const auto [begin, end] = share_of_thread(mesh.ny);
    RowSweep(mesh, stage).run(begin, end);
  }
}

}  // namespace

Stepper plain_step(Workspace<double>& space) {
  const Mesh mesh = space.mesh(space.problem().shape, 1);
  double* water = space.load("water", mesh);
  double* a = space.zeros(mesh, 3);
  double* b = space.zeros(mesh, 3);
  double* sum = space.zeros(mesh, 3);
  const double* slope_x = space.load("slope x", mesh);
  const double* slope_y = space.load("slope y", mesh);

  return [=, &space](int) {
    const Range all = interior_of(mesh);
    const std::array<double*, 5> states{water, a, b, a, nullptr};
    for (int n = 0; n < 4; ++n) {
      fill_ghosts(space, mesh, all, {states[n], 0, Image::Mirror, 1, 3, 1});
      fill_ghosts(space, mesh, grown(all, 0, 1, 1), {states[n], 1, Image::Periodic, 1, 3});
      const Stage stage{.sum = n == 3 ? water : sum,
                        .next = states[n + 1],
                        .from = states[n],
                        .old_sum = n == 0 ? water : sum,
                        .first = water,
                        .slope_x = slope_x,
                        .slope_y = slope_y,
                        .share = share_of(n),
                        .lead = lead_of(n)};
      space.on_host() ? sweep_on_host(mesh, stage) : space.launcher().launch(mesh, all, stage);
    }
  };
}

}  // namespace weft::bench::applications::shallow_water
