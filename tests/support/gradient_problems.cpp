// Only exact operations, so that all devices give the interpreter's bits.
#include <deque>

#include "tests/support/gradient_problem.hpp"

namespace weft::test {
namespace {

class ProblemList {
 public:
  std::vector<GradientProblem> all() {
    add_stencils();
    add_boundaries();
    add_points();
    add_reductions();
    add_control();
    add_sweeps_and_slices();
    add_coordinates();
    add_lists();
    return {problems_.begin(), problems_.end()};
  }

 private:
  static constexpr int n = 12, m = 9;

  GradientProblem& add(std::string name, const Program& program, std::vector<Field> fields,
                       std::vector<Symbol> symbols = {}) {
    return problems_.emplace_back(GradientProblem{std::move(name),
                                                  program,
                                                  Grid({n, m}),
                                                  u() * u() * (1 + coord(0) + coord(1) % 3),
                                                  {std::move(fields), std::move(symbols)}});
  }

  static Expr bent(const Expr& x) { return x / sqrt(1 + x * x); }

  [[nodiscard]] Program diffusion() const {
    return {next() = u() + c() * bent(u(1, 0) + u(-2, 0) + u(0, 1) + u(0, -1) + u(1, 1) - 5 * u()) / 8,
            swap_buffers(u, next)};
  }

  void add_stencils() {
    add("fixed walls", diffusion(), {u, c});
    const Field previous("previous", 2);
    add("three levels",
        {next() = 2 * u() - previous() + a * c() * laplacian(u(), 2, {.order = 4}),
         rotate_buffers({previous, u, next})},
        {previous, u, next, c}, {a});
    const Field flux = Field::temporary("flux", 2), half = Field::temporary("half", 2);
    add("temporaries",
        {fill_ghosts(u, Periodic{}), flux() = u() * u() * (1 + coord(0) / 20.0),
         half() = u() - a * (flux() - flux(-1, 0)), flux() = half() * max(half(), half(0, 1)),
         u() -= a * (flux() - flux(0, -1))},
        {u}, {a});
    const Field f("f", 2, {.components = {2}}), g("g", 2, {.components = {2}});
    const Symbol mean("mean");
    add("streaming by stores",
        {fill_ghosts(g, Periodic{}),
         stage({let(mean, f()[0] * f()[1]), g(1, 0)[0] = f()[0] - mean / 4, g(-1, 1)[1] = f()[1] + mean / 4}),
         swap_buffers(f, g), u() += f()[0] * f()[1]},
        {f});
    add("conditions and order",
        {stage(in_order({next() = u() * c(), when(u() > 0.5, u() = bent(next() + u())), next() += sqrt(abs(u())),
                         when(c() > 0.4, c() *= where(u() > 0.6, sqrt(u() - 0.6), 1))})),
         u() += next() / 4},
        {u, c});
    const Field vx("vx", 2, {.stagger = {0}}), vy("vy", 2, {.stagger = {1}});
    GradientProblem& staggered =
        add("staggered and stretched",
            {fill_ghosts(u, Periodic{}, both_faces(0)), fill_ghosts(u, Neumann{b}, both_faces(1)),
             vx() -= a * partial(u() * u(), 0, {.order = 4}), vy() -= a * partial(u(), 1) * interpolate(u()),
             fill_ghosts(vx, Periodic{}, both_faces(0)), fill_ghosts(vy, Dirichlet{0}, both_faces(1)),
             u() -= a * c() * (partial(vx(), 0) + partial(vy(), 1))},
            {u, vx, vy, c}, {a, b});
    staggered.grid = Grid({n, m}, {.faces = {{}, {0, 1, 2.2, 3.5, 5, 6.6, 8, 9.2, 10.3, 11.3}}});
  }

  void add_boundaries() {
    const auto with = [&](const char* name, const Boundary& rule, std::vector<Symbol> symbols = {}) {
      add(name, {fill_ghosts(u, rule), diffusion()}, {u, c}, std::move(symbols));
    };
    with("periodic", Periodic{});
    with("anti-periodic", AntiPeriodic{});
    with("Dirichlet", Dirichlet{a * c() * (coord(0) + time_step())}, {a});
    with("Dirichlet on the cell", Dirichlet{a, Wall::OnCell}, {a});
    with("Neumann", Neumann{a * a}, {a});
    with("Robin", Robin{a, 1 + b, a * b}, {a, b});
    with("extrapolation", Extrapolate{2});
    with("reflection", Reflect{true, Wall::OnGhost});
    with("custom", CustomBoundary{[](const GhostCell& g) { return g.inside() * g.inside(g.layer); }});
    const CustomBoundary fold{
        [u = u](const GhostCell& g) -> Expr { return bent(u.at(n - 1 - coord(0), m - g.layer)); }};
    add("a fold",
        {fill_ghosts(u, Dirichlet{0}, lower_face(1)), fill_ghosts(u, fold, upper_face(1)),
         fill_ghosts(u, Periodic{}, both_faces(0)), diffusion()},
        {u});
    add("ghosts that are filled last", {diffusion(), fill_ghosts(u, Robin{a, 1, b})}, {u, c}, {a, b});
  }

  void add_points() {
    const Field traces("traces", 2, {.shape = {4, 3}}), wavelets("wavelets", 2, {.shape = {4, 3}});
    const Field pulse("pulse", 1, {.shape = {4}}), history("history", 1, {.shape = {4}});
    const Expr misfit = pow(traces() - 0.1, 2);
    add("sources and receivers",
        {diffusion(), point_source(u(), {{3, 4}, {0, 8}, {9, 1}}, a * c() * wavelets.at(time_step(), point_number())),
         point_source(u(), {{5, 5}, {6, 5}}, pulse.at(time_step()) * u()),
         receivers(traces, {{4, 4}, {11, 0}, {6, 6}}, u() * u(1, 0))},
        {u, c, wavelets, pulse, traces}, {a})
        .objective = misfit;
    const Points shots("shots", 2), phones("phones", 2, {.interpolation = Interpolation::Linear});
    for (const bool wraps : {false, true}) {
      GradientProblem& problem =
          add(wraps ? "points across a seam" : "points between the cells",
              {fill_ghosts(u, wraps ? Boundary(Periodic{}) : Reflect{}), diffusion(),
               inject(u(), shots, c() * wavelets.at(time_step(), point_number()) + a * pulse.at(time_step()) * u()),
               sample(traces, phones, u() * u() * c() * (wraps ? 1 : 1 + point_number()))},
              {u, c, wavelets, pulse}, {a});
      problem.objective = misfit;
      problem.finish_start = [=](Simulation& sim) {
        sim.set(shots, {{3.3, 4.1}, {0.2, 7.7}});
        sim.set(phones, {{5.2, 5.1}, {5.3, 4.9}, {11.9, 0.3}});
      };
    }
    const Field movie("movie", 3, {.shape = {n, m, 2}});
    add("records and snapshots",
        {diffusion(), set_sum(b, u() * c()), record(history, b * u.at(2, 3)), record(pulse, u.at(7, 7)),
         snapshots(movie, u() * u(), {.every = 2})},
        {u, c})
        .objective = movie() * history.at(coord(2) + 1) * pulse.at(2);
    const Field total("total", 0);
    add("symbols that go into elements",
        {diffusion(), set_sum(b, u() / 50), if_then(time_step() != 1, {record(history, a * b)}),
         stage(total() = total() * b + a), u() *= total()},
        {u, history, total}, {a})
        .objective = history() * (history() + total());
  }

  void add_reductions() {
    const Symbol speed("speed"), dt("dt"), t("t");
    add("a time step from a reduction",
        {fill_ghosts(u, Periodic{}), set_max(speed, abs(u() * c())), set_scalar(dt, a / speed),
         set_scalar(t, t * a + dt), next() = u() - dt * u() * (u() - u(-1, 0)) + t / 16, swap_buffers(u, next)},
        {u, c}, {a, t});
    add("sums and extremes",
        {stage({set_sum(a, u() * u() / 50), set_min(b, u() + c()), set_max(t, u())}),
         set_scalar(dt, u.at(3, 2) * u.at(10, 8)), u() = bent(u() * a + b * t * dt)},
        {u, c});
    add("a product", {set_product(t, 1 + u() / 100), u() *= t}, {u}).rounds_by_order = true;
    const Field mean("mean", 1, {.axes = {1}}), top("top", 1, {.axes = {0}}), total("total", 0),
        log("log", 1, {.shape = {4}});
    const Field depth("depth", 1, {.axes = {0}});
    add("profiles",
        {set_sum(mean(), u() * u() / n), set_max(top(), u() * depth()), set_sum(total(), u() / 100),
         set_sum(log.at(time_step()), u() * c() / 100),
         u() = bent(u() + mean() * top() + total() * log.at(time_step()) + depth(1) * depth())},
        {u, c, depth});
  }

  void add_control() {
    const Symbol size("size"), count("count", i32);
    add("branches",
        {set_sum(size, u() / (n * m)), if_then(size > 0.45, {u() *= c()}, {diffusion(), u() += a}),
         if_then(time_step() % 2 == 1, {u() = bent(u() + a), set_scalar(a, a * size)})},
        {u, c}, {a})
        .steps = 5;
    add("loops", {repeat(2, {repeat(3, diffusion()), set_scalar(a, a * a + 0.25), u() *= a + 0.5})}, {u, c}, {a});
    add("a loop with a condition",
        {set_scalar(count, 0),
         repeat_until(count > 11 - 5 * time_step(), 1000, {diffusion(), set_scalar(count, count + 1)})},
        {u, c});
  }

  void add_sweeps_and_slices() {
    const Field upper = Field::temporary("upper", 2), right = Field::temporary("right", 2);
    const Expr pivot = 2 + c() + a * upper(0, -1);
    add("a tridiagonal solve",
        {stage({upper() = -a / (2 + c()), right() = u() / (2 + c())}, {.iteration_slice = {{}, Slice::at(0)}}),
         stage(simultaneous({upper() = -a / pivot, right() = (u() + a * right(0, -1)) / pivot}),
               {.iteration_slice = {{}, {.start = 1}}, .sweep = Sweep{1}}),
         stage(u() = right(), {.iteration_slice = {{}, Slice::at(-1)}}),
         stage(u() = right() - upper() * u(0, 1), {.iteration_slice = {{}, {.stop = -1}}, .sweep = Sweep{1, true}})},
        {u, c}, {a});
    add("Gauss-Seidel along lines",
        {stage(when(c() < 0.6, u() = bent(u(-1, 0) * u(-2, 0) + u(1, 0) * u() + u(0, 1))),
               {.iteration_slice = {{}, {.start = time_step() % 2, .step = 2}}, .sweep = Sweep{0}})},
        {u});
    const Field top("top", 1, {.axes = {0}});
    add("a sweep into a surface",
        {stage(when(c() < 0.6, top() = top() * c() + u() * u() * a), {.box = Box{{0, 0}, {n, m}}, .sweep = Sweep{1}}),
         u() *= bent(top())},
        {u, top}, {a});
    const auto colour = [&](int first) {
      return Program{fill_ghosts(u, Periodic{}),
                     stage(u() = bent(u(1, 0) * u(-1, 0) + u(0, 1) + u(0, -1) * c() - u()),
                           {.iteration_slice = {{.start = (coord(1) + first) % 2, .step = 2}}})};
    };
    add("red-black", {colour(0), colour(1)}, {u, c});
    const Field slab("slab", 2, {.shape = {3, m}, .origin = {n - 3, 0}});
    add("slabs and boxes",
        {fill_ghosts(u, Periodic{}), slab() = slab() * a + u(1, 0) * u(),
         stage(u() -= slab() * slab() / 4, {.box = Box{{n - 3, 0}, {n, m}}}),
         stage(u() *= u(), {.box = Box{{-2, 2}, {2, 5}}})},
        {u, slab}, {a});
  }

  void add_coordinates() {
    const Field coarse("coarse", 2, {.shape = {n / 2, m / 3}});
    const Expr x = coord(0), y = coord(1);
    add("grid transfers",
        {coarse() = bent(u.at(2 * x, 3 * y) + u.at(2 * x + 1, 3 * y + 1) * u.at(2 * x, 3 * y + 2)),
         fill_ghosts(coarse, Reflect{}),
         u() += coarse.at(x / 2, y / 3) * coarse.at(floor_div(x + 1, 2), floor_div(y - 1, 3)),
         stage(u.at(2 * x + 1, 3 * y) *= coarse(), {})},
        {u});
    add("mirrors, wraps and clamps",
        {next() = bent(u.at(n - 1 - x, y) * u.at((x + 5) % n, clamp(y - 2, 1, 5)) + u.at(y, x % m) + u.at(3, y)),
         swap_buffers(u, next)},
        {u});
    const Symbol k("k", i64), count("count", i64);
    const Field weights("weights", 1, {.shape = {80}}), matrix("matrix", 2, {.shape = {80, m}});
    add("loops within a cell",
        {next() = sum_over(k, -1, 2, weights.at(k + 1) * u(k, 0)) * max_over(k, 0, 3, u(0, k)) / 2,
         u() = next() + sum_over(k, 0, 80, weights.at(k) * matrix.at(k, y) * u()) / 80 +
               sum_over(k, count, x, a * next.at(k, y)) / n +
               product_over(k, 0, 70, 1 + matrix.at(k, y) * c() / 200) / 4},
        {u, c, weights, matrix}, {a});
    add("indices from data",
        {next() = bent(u.at(cast(i64, c() * n), y) * u()),
         stage(u() = next() + c(cast(i64, 4 * next()) - 1, 0), {.reach = 3}),
         stage(add_into(u.at(cast(i64, c() * 3), y), next() * c() / 8))},
        {u, c})
        .rounds_by_order = true;
  }

  void add_lists() {
    const Field cells = Field::index_list("cells", 2), strength = Field::per_index("strength", cells);
    const Array rows({3}, {.dtype = i64, .components = {2}}), strengths({3});
    for (int row = 0; row < 3; ++row) {
      rows.read_write<std::int64_t>()(row, 0) = 5 * row;
      rows.read_write<std::int64_t>()(row, 1) = 8 - row;
      strengths.read_write<double>()(row) = 1 + row;
    }
    add("an index list",
        {diffusion(), stage(u() = bent(u() * strength() + next(1, 0) * next(0, 1) * a), {.index_field = cells})},
        {u, c}, {a})
        .lists = {{cells, rows}, {strength, strengths}};
  }

  const Field u{"u", 2}, next{"next", 2}, c{"c", 2};
  const Symbol a{"a"}, b{"b"};
  std::deque<GradientProblem> problems_;
};

}  // namespace

std::vector<GradientProblem> gradient_problems() { return ProblemList().all(); }

}  // namespace weft::test
