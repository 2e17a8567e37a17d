#include <algorithm>
#include <map>
#include <set>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/chain_links.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/graph/step_graph.hpp"

namespace weft::detail {
namespace {

/// Runs the step on the names of versions in place of values.
class Verifier {
 public:
  Verifier(const Plan& plan, std::string_view pass) : plan_(plan), pass_(pass), liveness_(plan) {}

  void run() {
    follow(plan_.step);
    for (const Version version : plan_.results) require(is_current(version), "the end of the step", version);
  }

 private:
  using Current = std::map<Variable, Version>;

  [[noreturn]] void refuse(const std::string& fault) const {
    fail("Weft's planner is at fault: after ", pass_, ", ", fault,
         "; please report it, and set '.plan.optimize = false' meanwhile");
  }

  void require(bool holds, const std::string& user, Version version) const {
    if (holds) return;
    const Variable variable = plan_.versions[version].variable;
    refuse(concat(user, " finds another version of ",
                  variable.is_field() ? quote(plan_.fields[variable.field].field.name()) : "a symbol"));
  }

  [[nodiscard]] bool is_current(Version version) const {
    const auto known = current_.find(plan_.versions[version].variable);
    return known != current_.end() ? known->second == version : plan_.versions[version].is_initial;
  }

  /// Where a temporary has a version on one side of a branch alone, the other side has nothing to show.
  void require_sources(const Task& task, const std::vector<Version>& versions, const std::string& user) const {
    for (const Version version : versions) {
      const std::vector<Version>& sources = plan_.versions[version].sources;
      const bool is_one_sided = task.as<BranchTask>() != nullptr && sources.size() < 2;
      const auto holds = [&](Version source) { return is_current(source); };
      require(!liveness_.is_live(version) || is_one_sided || std::ranges::any_of(sources, holds), user, version);
    }
  }

  void define(const std::vector<Version>& versions) {
    for (const Version version : versions) current_[plan_.versions[version].variable] = version;
  }

  void follow(const Block& block) {
    for (const Task& task : block) {
      if (const auto* loop = task.as<LoopTask>()) {
        require_sources(task, task.inputs, "a loop");
        // A loop whose stores have been dropped carries nothing, and other tasks may have passed it.
        for (const Version head : task.inputs) {
          if (liveness_.is_live(head)) define({head});
        }
        follow(loop->body);
        require_sources(task, task.inputs, "a loop");
        continue;
      }
      const auto* kernel = task.as<KernelTask>();
      for (const Version version : task.inputs)
        require(is_current(version), kernel != nullptr ? kernel->label : "a statement", version);
      if (kernel != nullptr) check_edges(task, *kernel);
      if (task.as<RotateTask>() != nullptr) require_sources(task, task.outputs, "a swap");
      if (const auto* tiled = task.as<TiledTask>()) check_tiles(*tiled);
      const Current before = task.as<BranchTask>() != nullptr ? current_ : Current();
      for_each_block(task, [&](const Block& inner) {
        follow(inner);
        if (task.as<BranchTask>() == nullptr) return;
        require_sources(task, task.outputs, "a branch");
        current_ = before;
      });
      define(task.outputs);
    }
  }

  void check_edges(const Task& task, const KernelTask& kernel) const {
    std::set<Variable> given;
    std::set<Variable> taken;
    for (const Version version : task.outputs) given.insert(plan_.versions[version].variable);
    for (const Version version : task.inputs) taken.insert(plan_.versions[version].variable);
    for (const FieldAccess& access : kernel.accesses) {
      const Variable variable{access.field, access.first_component};
      if (given.contains(variable) || (!access.writes() && (taken.contains(variable) || access.cells.empty())))
        continue;
      refuse(concat(kernel.label, " uses ", quote(plan_.fields[access.field].field.name()), " without an edge"));
    }
  }

  void check_tiles(const TiledTask& tiled) const {
    const std::vector<ChainLink> links = links_of(tiled.body);
    const bool wraps = tiled.schedule.memory == TileMemory::shared && !tiled.schedule.is_independent();
    const std::vector<PeriodicAxis> periods = wraps ? periods_of(plan_, tiled.body) : std::vector<PeriodicAxis>();
    for (const auto& step : tiled.schedule.parts) {
      for (std::size_t position = 0; position < step.size(); ++position) {
        for (const TilePart& part : step[position]) check_part(*links[position].kernel(), part.box, periods);
      }
    }
  }

  /// Along the periods, a tile loads from the owners of the elements, which are one period away at most.
  void check_part(const KernelTask& kernel, const Box& cells, const std::vector<PeriodicAxis>& periods) const {
    for (const FieldAccess& access : kernel.accesses) {
      const FieldPlan& field = plan_.fields[access.field];
      Index halo = field.halo;
      for (const auto& [axis, lower, upper] : periods) {
        if (const std::optional<int> along = dimension_along(field.field, axis)) halo[*along] = upper - lower;
      }
      if (access.offset && !grown(field.interior, halo).contains(image(access.map, cells)))
        refuse(concat("a tile of ", kernel.label, " leaves the array of ", quote(field.field.name())));
    }
  }

  const Plan& plan_;
  std::string_view pass_;
  Liveness liveness_;
  Current current_;
};

}  // namespace

void verify(const Plan& plan, std::string_view pass) { Verifier(plan, pass).run(); }

}  // namespace weft::detail
