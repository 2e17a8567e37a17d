#include <algorithm>
#include <cmath>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/program/formulas.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/optimize/can_share_kernel.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

constexpr std::ptrdiff_t farthest_move = 32;  // how many tasks a stage may pass to reach the one that it joins
constexpr std::size_t most_streams = 32;      // past this, prefetchers and write buffers lose track

/// Stages that will be one kernel, or any other task by itself.
struct Bundle {
  Block members;
  Effects effects;
};

bool is_pointwise_after(const KernelTask& earlier, const KernelTask& later) {
  return std::ranges::all_of(earlier.accesses, [&](const FieldAccess& a) {
    return std::ranges::all_of(later.accesses, [&](const FieldAccess& b) {
      const bool depend = a.field == b.field && a.shares_component(b) && (a.writes() || b.writes());
      return !depend || (a.offset && a.offset == b.offset);
    });
  });
}

auto sweep_of(const KernelTask& task) {
  return std::pair(task.function.body().ordered_axes, task.function.body().backward);
}

void add_streams(const KernelTask& task, std::set<std::pair<int, int>>& streams) {
  for (const FieldAccess& access : task.accesses) streams.emplace(access.field, access.first_component);
}

class StageFusion {
 public:
  StageFusion(Plan& plan, Fusing fusing) : plan_(plan), fusing_(fusing) {}

  void fuse(Block& block) {
    std::vector<Bundle> bundles;
    for (Task& task : block) {
      for_each_block(task, [&](Block& inner) { fuse(inner); });
      const Effects effects = effects_of(plan_, task);
      Bundle* bundle = bundle_for(task, effects, bundles);
      if (bundle == nullptr) bundle = &bundles.emplace_back();
      bundle->members.push_back(std::move(task));
      bundle->effects.add(effects);
    }
    block.clear();
    for (Bundle& bundle : bundles) {
      if (bundle.members.size() > 1) join(bundle.members);
      std::ranges::move(bundle.members, std::back_inserter(block));
    }
  }

 private:
  [[nodiscard]] bool is_candidate(const Task& task) const {
    const auto* kernel = task.as<KernelTask>();
    return kernel != nullptr && kernel->role == Role::stage && kernel->dense &&
           !kernel->function.body().reduces_into_field && (fusing_ == Fusing::all || !kernel->has_inferred_box);
  }

  Bundle* bundle_for(const Task& task, const Effects& effects, std::vector<Bundle>& bundles) const {
    if (!is_candidate(task)) return nullptr;
    for (auto bundle = bundles.rbegin(); bundle != bundles.rend() && bundle - bundles.rbegin() < farthest_move;
         ++bundle) {
      if (is_candidate(bundle->members.front()) && can_join(*bundle, *task.as<KernelTask>(), effects)) return &*bundle;
      if (!bundle->effects.commutes_with(effects)) break;
    }
    return nullptr;
  }

  [[nodiscard]] static bool can_join(const Bundle& bundle, const KernelTask& task, const Effects& effects) {
    std::set<std::pair<int, int>> theirs;
    std::size_t nodes = task.function.body().nodes.size();
    for (const Task& member : bundle.members) {
      const KernelTask& earlier = *member.as<KernelTask>();
      if (earlier.box != task.box || sweep_of(earlier) != sweep_of(task) || !is_pointwise_after(earlier, task))
        return false;
      add_streams(earlier, theirs);
      nodes += earlier.function.body().nodes.size();
    }
    // A kernel's symbols are either its parameters or its results.
    for (const Input& input : task.function.body().inputs) {
      if (input.symbol && bundle.effects.writes.contains(input.symbol->identity())) return false;
    }
    for (const Reduction& reduction : task.function.body().reductions) {
      const void* symbol = reduction.symbol ? reduction.symbol->identity() : nullptr;
      if (effects.writes.contains(symbol) &&
          (bundle.effects.reads.contains(symbol) || bundle.effects.writes.contains(symbol)))
        return false;
    }
    std::set<std::pair<int, int>> own;
    add_streams(task, own);
    std::set all = theirs;
    all.insert(own.begin(), own.end());
    const bool shares_data = all.size() < own.size() + theirs.size();
    const bool stays_narrow =
        all.size() <= std::max(most_streams, std::max(own.size(), theirs.size()) + most_streams / 4);
    return shares_data && stays_narrow && nodes <= most_planned_nodes &&
           std::ranges::all_of(bundle.members,
                               [&](const Task& member) { return can_share_kernel(*member.as<KernelTask>(), task); });
  }

  void join(Block& members) {
    KernelTask model = *members.front().as<KernelTask>();
    model.label.clear();
    std::vector<Assignment> parts;
    std::set<std::string> labels;
    double bytes_apart = 0;
    for (const Task& member : members) {
      const KernelTask& stage = *member.as<KernelTask>();
      parts.push_back(group_of(Ordering::inherited, stage.function.assignments()));
      if (labels.insert(stage.label).second) model.label += (model.label.empty() ? "" : " with ") + stage.label;
      model.has_inferred_box = model.has_inferred_box && stage.has_inferred_box;
      if (stage.reach) model.reach = std::max(model.reach.value_or(0), *stage.reach);
      bytes_apart += bytes_moved(plan_, stage);
    }
    std::optional<KernelTask> fused = with_assignments(plan_, model, {group_of(Ordering::in_order, std::move(parts))});
    if (!fused) return;
    const double cells = std::max(1.0, static_cast<double>(model.box.cells()));
    plan_.reasons.push_back(concat(model.label, " is fused: it moves ",
                                   std::llround(bytes_moved(plan_, *fused) / cells), " bytes per cell in place of ",
                                   std::llround(bytes_apart / cells)));
    members = {Task{std::move(*fused)}};
  }

  Plan& plan_;
  Fusing fusing_;
};

}  // namespace

void fuse_stages(Plan& plan, Fusing fusing) { StageFusion(plan, fusing).fuse(plan.step); }

}  // namespace weft::detail
