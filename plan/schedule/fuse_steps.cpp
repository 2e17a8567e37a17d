#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/cost/operation_cost.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/schedule/passes.hpp"
#include "weft/plan/schedule/stencil_reach.hpp"
#include "weft/plan/schedule/tile_chains.hpp"

namespace weft::detail {
namespace {

/// That a step moves, on two axes and on three. Smaller grids fill no card with tiles, and lie in its cache.
constexpr std::array<double, 2> least_fused_bytes{16 << 20, 48 << 20};
constexpr int farthest_fused_offset = 4;
/// Of a thread, for the values that it carries.
constexpr int carrying_registers = 80;
/// What a card issues in the time that it moves a byte, with a margin for what the walk itself takes.
constexpr double instructions_per_byte = 4.5;

/// Finds the stencil and its pairs in a step, or says why the step is not of that form.
class StepForm {
 public:
  StepForm(const Plan& plan, const Block& block) : plan_(plan) {
    for (const Task& task : block) {
      if (obstacle.empty()) obstacle = add(task);
    }
    if (obstacle.empty()) obstacle = stencil == nullptr ? "it has no stencil" : check_stencil();
    if (obstacle.empty()) obstacle = check_boundaries();
  }

  std::string obstacle{};
  const KernelTask* stencil = nullptr;
  FusedSteps fused{};

 private:
  std::string add(const Task& task) {
    const auto* kernel = task.as<KernelTask>();
    const auto* rotate = task.as<RotateTask>();
    if (kernel != nullptr && kernel->role == Role::exchange && stencil == nullptr) {
      exchanges_.push_back(&*kernel->halo);
    } else if (kernel != nullptr && kernel->role == Role::stage && stencil == nullptr) {
      stencil = kernel;
    } else if (rotate != nullptr && rotate->fields.size() == 2 && stencil != nullptr) {
      const bool is_reversed = touches(rotate->fields[0], true);
      const int source = rotate->fields[is_reversed ? 1 : 0];
      const int target = rotate->fields[is_reversed ? 0 : 1];
      if (touches(source, true) || !touches(source, false) || touches(target, false) ||
          !sources_.insert(source).second || !targets_.insert(target).second) {
        return "its stencil does not go from one array of each swap to the other";
      }
      fused.pairs.emplace_back(plan_.fields[source].field, plan_.fields[target].field);
    } else {
      return "it is more than periodic boundaries, one stencil and its swaps";
    }
    return "";
  }

  [[nodiscard]] bool touches(int field, bool writes) const {
    return std::ranges::any_of(stencil->accesses,
                               [&](const FieldAccess& use) { return use.field == field && use.writes() == writes; });
  }

  [[nodiscard]] std::string check_stencil() const {
    const Body& body = stencil->function.body();
    const int rank = stencil->box.rank();
    if (rank != 2 && rank != 3) return "it has neither two axes nor three";
    const bool has_loop = std::ranges::count(body.nodes, Op::reduce, &Node::op) > 0;
    if (!stencil->dense || stencil->box.empty() || body.ordered_axes != 0 || !body.reductions.empty() || has_loop)
      return stencil->label + " reduces, sweeps or leaves cells out";
    const std::vector<bool> structural = structural_inputs(body);
    for (std::size_t i = 0; i < structural.size(); ++i) {
      if (structural[i] && body.inputs[i].symbol && body.inputs[i].symbol->same_as(time_step_symbol()))
        return stencil->label + " touches other elements in each step";
    }
    std::size_t components = 0;
    for (const int target : targets_) components += plan_.fields[target].components();
    for (const FieldAccess& access : stencil->accesses) {
      if (!access.writes() && !sources_.contains(access.field)) continue;
      const auto is_far = [](std::int64_t offset) { return std::abs(offset) > farthest_fused_offset; };
      const bool is_near = access.offset && access.offset->size() == rank &&
                           std::ranges::none_of(*access.offset, is_far) &&
                           access.end_component == access.first_component + 1;
      const bool is_whole = is_near && access.mode == Mode::must_write && is_zero(*access.offset) &&
                            targets_.contains(access.field) && body.stores.size() == components;
      if (access.writes() ? !is_whole : !is_near)
        return concat(stencil->label, " does not simply step ", quote(plan_.fields[access.field].field.name()));
    }
    const auto is_fixed = [&](const Place& place) {
      const int field = plan_.number_of(body.fields[place.field].field);
      return !(sources_.contains(field) || targets_.contains(field)) ||
             (fixed_offset(body, place) && fixed_component(body, place));
    };
    return std::ranges::all_of(body.places, is_fixed) ? "" : stencil->label + " picks elements at run time";
  }

  /// The kernel wraps its coordinates in place of the exchanges, so each must be one that all the sources have.
  std::string check_boundaries() {
    const int rank = stencil->box.rank();
    fused.periodic.assign(rank, false);
    std::set<std::pair<int, int>> exchanged;
    for (const Halo* halo : exchanges_) {
      const FieldPlan& field = plan_.fields[halo->field];
      const bool is_whole =
          std::ssize(halo->components[0]) == field.components() && halo->components[0] == halo->components[1];
      if (!sources_.contains(halo->field) || !is_whole || field.interior != stencil->box)
        return concat("the periodic boundary of ", quote(field.field.name()), " is not that of the whole stencil");
      fused.periodic[halo->axis] = true;
      exchanged.emplace(halo->field, halo->axis);
    }
    const auto axes = std::ranges::count(fused.periodic, true);
    if (std::ssize(exchanged) != axes * std::ssize(sources_)) return "its fields differ in their periodic axes";
    const bool reads_corners =
        std::ranges::any_of(sources_, [&](int field) { return plan_.fields[field].corners_read; });
    return axes > 0 && axes < rank && reads_corners ? "it reads the edges between periodic and fixed ghosts" : "";
  }

  const Plan& plan_;
  std::vector<const Halo*> exchanges_;
  std::set<int> sources_;
  std::set<int> targets_;
};

int rows_per_thread(std::int64_t tile_rows) {
  int rows = 4;
  while (tile_rows % rows != 0) --rows;
  return rows;
}

struct FusedTile {
  Index shape{};
  int rows = 1;
  double useful = 0;  ///< the share of the computed cells that are stored
};

class StepFusion {
 public:
  StepFusion(Plan& plan, const PlanOptions& options) : plan_(plan), options_(options) {}

  /// `passes` is how often the block is known to run in a row.
  void fuse(Block& block, std::int64_t passes, const std::string& name) {
    if (passes > 1) {
      const std::string obstacle = fuse_whole(block, passes, name);
      if (obstacle.empty()) return;
      plan_.reasons.push_back(concat(name, " is not fused in time: ", obstacle));
    }
    for (Task& task : block) {
      const auto* loop = task.as<LoopTask>();
      const std::int64_t count = loop != nullptr && !loop->until ? loop->count : 1;
      for_each_block(task, [&](Block& inner) { fuse(inner, count, concat("the loop of ", count, " passes")); });
    }
  }

 private:
  [[nodiscard]] bool is_forced() const { return options_.tile_steps || !options_.tile_shape.empty(); }

  std::string fuse_whole(Block& block, std::int64_t passes, const std::string& name) {
    StepForm form(plan_, block);
    if (!form.obstacle.empty()) return form.obstacle;
    const KernelTask& stencil = *form.stencil;
    if (!is_forced() && bytes_moved(plan_, stencil) < least_fused_bytes[stencil.box.rank() - 2])
      return "it has too few cells";
    if (!is_forced() && options_.gpu_optim) return "'gpu_optim' is about single sweeps";
    const StencilReach reach = stencil_reach(stencil.function.body(), form.fused);

    // The last step of a run goes alone, since it must also leave the step before it.
    const int usual = stencil.box.rank() == 3 ? 3 : 7;
    const auto most = static_cast<int>(std::min<std::int64_t>(options_.tile_steps.value_or(usual), passes - 1));
    if (most < 3) return "a pass takes three steps at least";
    for (int steps = most - (most + 1) % 2; steps >= 3; steps -= 2) {
      const FusedTile choice = choose_tile(stencil, reach, steps);
      if (choice.useful <= 0 || !(is_forced() || pays(stencil, reach, choice))) continue;
      form.fused.rows = choice.rows;
      plan_.reasons.push_back(concat(name, " is fused in time: its arrays pass through memory once in ", steps,
                                     " steps, and ", std::lround(100 / choice.useful - 100), "% more is computed"));
      TiledTask tiled{.body = std::move(block), .shape = choice.shape, .independent = true, .on_gpu = form.fused};
      tiled.parts.resize(steps);
      block = {Task{std::move(tiled)}};
      return "";
    }
    return "its registers, its rims and its arithmetic would cost more than the bytes that it saves";
  }

  /// Takes the largest tile that the registers and the shared memory hold.
  [[nodiscard]] FusedTile choose_tile(const KernelTask& stencil, const StencilReach& reach, int steps) const {
    const Body& body = stencil.function.body();
    const int rank = stencil.box.rank();
    std::int64_t registers = 0;
    std::int64_t shared_bytes = 0;
    for (const StencilReach::Stream& stream : reach.streams) {
      const int size = size_of(body.fields[stream.target].dtype);
      const auto is_behind = [&](const auto& load) {
        return (load.first[0] != 0 || load.first[1] != 0) && load.first[2] < stream.shared_plane;
      };
      const auto carried =
          reach.lag + std::max(reach.below[2], reach.lag) + std::ranges::count_if(stream.loads, is_behind);
      registers += (steps * carried + 3) * ((size + 3) / 4);
      if (stream.shared_plane) shared_bytes += std::int64_t{steps} * size;
    }
    FusedTile choice{.shape = rank == 3 ? Index{64, 8, 0} : Index{256, 0}};
    const auto fits = [&](const Index& shape) {
      return shape[0] * (rank == 3 ? shape[1] : 1) * shared_bytes <= gpu_shared_bytes;
    };
    if (options_.tile_shape.size() == rank) {
      choice.shape = options_.tile_shape;
      choice.rows = rank == 3 ? rows_per_thread(choice.shape[1]) : 1;
    }
    while (rank == 3 && options_.tile_shape.size() != rank && choice.rows < 4 &&
           (choice.rows + 1) * registers <= carrying_registers && fits({64, 8 * (choice.rows + 1)})) {
      choice.shape[1] = std::int64_t{8} * ++choice.rows;
    }
    // Twice the threads have half the registers each, and none to spare for other fields.
    const bool is_light =
        2 * choice.rows * registers <= carrying_registers && body.fields.size() == 2 * reach.streams.size();
    if (rank == 3 && options_.tile_shape.size() != rank && is_light && fits({64, 2 * choice.shape[1]}))
      choice.shape[1] *= 2;
    if (!fits(choice.shape) || (!is_forced() && registers > carrying_registers)) return choice;
    choice.useful = 1;
    for (int axis = 0; axis + 1 < rank; ++axis) {
      const std::int64_t stored = choice.shape[axis] - std::int64_t{steps} * (reach.below[axis] + reach.above[axis]);
      if (stored <= 0) return {};
      const std::int64_t extent = stencil.box.extent(axis);
      const std::int64_t tiles = (extent + stored - 1) / stored;
      choice.useful *= static_cast<double>(extent) / static_cast<double>(tiles * choice.shape[axis]);
    }
    return choice;
  }

  [[nodiscard]] bool pays(const KernelTask& stencil, const StencilReach& reach, const FusedTile& choice) const {
    const Body& body = stencil.function.body();
    double instructions = 6.0 * static_cast<double>(reach.streams.size());
    for (const NodeId id : reachable(body, effect_roots(body))) {
      const Node& node = body[id];
      if ((node.varies & with_any_axis) != 0)
        instructions += operation_cost(node.op).gpu_instructions * (node.type == f64 ? 2 : 1);
    }
    const double bytes = bytes_moved(plan_, stencil) / static_cast<double>(stencil.box.cells());
    return choice.useful >= 0.55 && instructions / choice.useful <= instructions_per_byte * bytes;
  }

  Plan& plan_;
  const PlanOptions& options_;
};

void check_gpu_tile(const Index& shape) {
  constexpr std::int64_t most_threads = 1024;
  if (shape.size() != 2 && shape.size() != 3) return;
  const std::int64_t rows = shape.size() == 3 ? shape[1] : 1;
  if (shape[0] > 0 && rows > 0 && shape[0] * (rows / rows_per_thread(rows)) <= most_threads) return;
  fail("on a GPU, 'tile_shape' needs sizes for all axes but the last, which one block of ", most_threads,
       " threads with up to 4 rows each can take, but is ", shape);
}

}  // namespace

void fuse_steps(Plan& plan, const PlanRequest& request) {
  check_gpu_tile(request.options.tile_shape);
  StepFusion(plan, request.options).fuse(plan.step, request.outer == nullptr ? most_tile_steps + 1 : 1, "the step");
}

}  // namespace weft::detail
