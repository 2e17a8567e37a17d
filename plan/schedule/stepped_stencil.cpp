#include "weft/plan/schedule/stepped_stencil.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "weft/ir/call/check_call.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {
namespace {

constexpr int farthest_fused_offset = 4;

/// Finds the stencil and its pairs in a step, or says why the step is not of that form.
class StepForm {
 public:
  using Reason = std::optional<std::string>;

  StepForm(const Plan& plan, const Block& block) : plan_(plan) {
    for (const Task& task : block) {
      if (!reason) reason = add(task);
    }
    if (!reason) reason = stencil == nullptr ? "it has no stencil" : check_stencil();
    if (!reason) reason = check_boundaries();
    fused.stencil = stencil;
  }

  Reason reason{};
  const KernelTask* stencil = nullptr;
  SteppedStencil fused{};

 private:
  Reason add(const Task& task) {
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
    return {};
  }

  [[nodiscard]] bool touches(int field, bool writes) const {
    return std::ranges::any_of(stencil->accesses,
                               [&](const FieldAccess& use) { return use.field == field && use.writes() == writes; });
  }

  [[nodiscard]] Reason check_stencil() const {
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
    if (std::ranges::all_of(body.places, is_fixed)) return {};
    return stencil->label + " picks elements at run time";
  }

  /// The kernel wraps its coordinates in place of the exchanges, so each must be one that all the sources have.
  Reason check_boundaries() {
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
    if (axes == 0 || axes == rank || !reads_corners) return {};
    return "it reads the edges between periodic and fixed ghosts";
  }

  const Plan& plan_;
  std::vector<const Halo*> exchanges_;
  std::set<int> sources_;
  std::set<int> targets_;
};

void add_load(NodeId load, const Index& offset, StencilReach::Stream& stream, StencilReach& reach) {
  const StencilReach::Offset at{static_cast<int>(offset[0]), offset.size() == 3 ? static_cast<int>(offset[1]) : 0,
                                static_cast<int>(offset[offset.size() - 1])};
  stream.loads.emplace(at, load);
  for (int axis = 0; axis < 3; ++axis) {
    reach.below[axis] = std::max(reach.below[axis], -at[axis]);
    reach.above[axis] = std::max(reach.above[axis], at[axis]);
  }
  const bool is_shared = at[0] != 0 || at[1] != 0;
  if (is_shared) stream.shared_plane = std::max(stream.shared_plane.value_or(at[2]), at[2]);
  reach.lag = std::max(reach.lag, at[2] + (is_shared ? 1 : 0));
}

}  // namespace

OrRefusal<SteppedStencil> stepped_stencil(const Plan& plan, const Block& step) {
  StepForm form(plan, step);
  if (!form.reason) return std::move(form.fused);
  return Refusal{
      *form.reason,
      "a GPU fuses the steps of one stencil between periodic or fixed ghosts, so give that a 'repeat' of its own"};
}

StencilReach stencil_reach(const Body& body, const SteppedStencil& fused) {
  StencilReach reach;
  const std::vector<NodeId> nodes = reachable(body, effect_roots(body));
  for (const Store& store : body.stores) {
    const Place& target = body.places[store.place];
    const auto pair = std::ranges::find(fused.pairs, body.fields[target.field].field, &std::pair<Field, Field>::second);
    StencilReach::Stream stream{
        .source = static_cast<int>(std::ranges::find(body.fields, pair->first, &FieldUse::field) - body.fields.begin()),
        .target = target.field,
        .component = *fixed_component(body, target),
        .value = store.value};
    for (const NodeId id : nodes) {
      if (body[id].op != Op::load) continue;
      const Place& place = body.places[body[id].index()];
      if (place.field == stream.source && fixed_component(body, place) == stream.component)
        add_load(id, *fixed_offset(body, place), stream, reach);
    }
    reach.streams.push_back(std::move(stream));
  }
  return reach;
}

}  // namespace weft::detail
