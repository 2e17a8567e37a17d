#include <algorithm>

#include "weft/ir/call/intervals.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/accesses.hpp"
#include "weft/plan/graph/liveness.hpp"
#include "weft/plan/optimize/kernel_group.hpp"
#include "weft/plan/optimize/passes.hpp"

namespace weft::detail {
namespace {

/// The reads that a kernel takes exponents and fast divisors from, and indices unless it clamps those itself.
std::vector<const FieldAccess*> reads_of_indices(const Plan& plan, const KernelTask& task) {
  const Body& body = task.function.body();
  std::vector<NodeId> indices;
  StaticIntervals intervals(body);
  for (const Place& place : body.places) {
    const Box& interior = plan.fields[plan.number_of(body.fields[place.field].field)].interior;
    for (int k = 0; k < std::ssize(place.subscripts); ++k) {
      const NodeId id = place.subscripts[k].dynamic;
      if (id == no_node) continue;
      const bool is_confined = k < interior.rank() && place.subscripts[k] == Subscript{.dynamic = id} &&
                               intervals[id].lowest >= interior.lower[k] && intervals[id].highest < interior.upper[k];
      if (!is_confined) indices.push_back(id);
    }
  }
  for (const Node& node : body.nodes) {
    if (node.op == Op::lookup) indices.push_back(node.operands[0]);
    const bool takes_reciprocal = node.op == Op::div && task.function.config().math == Math::Fast;
    if (node.op == Op::pow || takes_reciprocal) indices.push_back(node.operands[1]);
  }
  std::vector<const FieldAccess*> reads;
  if (indices.empty()) return reads;
  const AccessFinder access_of(plan, task);
  for (const NodeId id : reachable(body, indices)) {
    if (body[id].op == Op::load) reads.push_back(access_of(body[id].index(), false));
  }
  std::erase(reads, nullptr);
  return reads;
}

/// An index from a field is clamped and reported, and one from numbers and coordinates is refused ahead. A known
/// exponent or divisor is rounded in another way. So a stage that stores such a value must not hand it on in a
/// register.
void keep_stored_indices(const Plan& plan, std::vector<KernelGroup>& groups) {
  std::map<Version, KernelGroup*> without_data;
  for (KernelGroup& group : groups) {
    if (group.kernel() == nullptr) continue;
    const auto writers_without_data = [&](const FieldAccess* read) {
      std::vector<KernelGroup*> writers;
      for (int component = read->first_component; component < read->end_component; ++component) {
        const auto found = without_data.find(group.uses.at({read->field, component}).input.value_or(-1));
        if (found != without_data.end()) writers.push_back(found->second);
      }
      return writers;
    };
    for (const FieldAccess* read : reads_of_indices(plan, *group.kernel())) {
      for (KernelGroup* writer : writers_without_data(read))
        writer->stays_alone = {"it stores an index, an exponent or a divisor that no data goes into",
                               "write that where it is used"};
    }
    for (const auto& [store, reads] : reads_by_store(plan, *group.kernel())) {
      const auto has_data = [&](const FieldAccess* read) { return writers_without_data(read).empty(); };
      if (std::ranges::none_of(reads, has_data))
        without_data[*group.uses.at({store->field, store->first_component}).output] = &group;
    }
  }
}

std::set<Version> escaping_versions(const Liveness& liveness, const Block& block) {
  std::map<Version, int> readers;
  std::set<Version> escaping;
  for (const Task& task : block) {
    for (const Version version : task.inputs) readers[version] += task.as<KernelTask>() != nullptr ? 1 : 0;
  }
  for (const Task& task : block) {
    for (const Version version : task.outputs) {
      if (readers[version] < liveness.readers(version)) escaping.insert(version);
    }
  }
  return escaping;
}

/// Marks the stored temporaries that are read only in the cell itself. If their readers join, they need no array.
bool hold_back_pointwise(std::vector<KernelGroup>& groups) {
  std::map<Version, KernelGroup*> writers;
  for (KernelGroup& group : groups) {
    group.waits = group.verdict && group.inlined.empty();
    for (const auto& [variable, use] : group.uses) {
      const auto writer = writers.find(use.input.value_or(-1));
      if (writer != writers.end() && writer->second->waits) {
        writer->second->waits = group.kernel() != nullptr && use.reads == std::set{Offset{}} &&
                                group.kernel()->box.rank() == writer->second->kernel()->box.rank() &&
                                group.kernel()->box.cells() <= writer->second->kernel()->box.cells();
      }
      if (use.output) writers[*use.output] = &group;
    }
  }
  return std::ranges::any_of(groups, &KernelGroup::waits);
}

/// The planner has already weighed the temporaries that it has made.
bool is_to_be_weighed(const KernelTask& task) {
  return task.has_inferred_box && std::ranges::none_of(task.function.body().fields, [](const FieldUse& use) {
           return use.written && holds_recurring_value(use.field);
         });
}

void fuse_block(Plan& plan, const Liveness& liveness, double cached_bytes, const WindowModel& windows,
                bool reduces_apart, Block& block) {
  for (Task& task : block)
    for_each_block(task,
                   [&](Block& inner) { fuse_block(plan, liveness, cached_bytes, windows, reduces_apart, inner); });
  const auto is_stage = [](const Task& task) {
    return task.as<KernelTask>() != nullptr && !task.as<KernelTask>()->halo;
  };
  if (std::ranges::count_if(block, is_stage) < 2) return;
  std::vector<KernelGroup> groups;
  groups.reserve(block.size());
  for (Task& task : block) groups.emplace_back(plan, task);
  keep_stored_indices(plan, groups);
  for (KernelGroup& group : groups) group.reduces_apart = reduces_apart;
  const std::set<Version> escaping = escaping_versions(liveness, block);
  for (KernelGroup& group : groups) group.waits = group.kernel() != nullptr && is_to_be_weighed(*group.kernel());
  InliningCosts costs{cached_bytes, windows, windows.runs_in(plan, block)};
  // Readers are joined first, so that a temporary that they share is weighed as computed once.
  join_groups(plan, groups, false);
  std::vector inlined = inline_temporaries(plan, escaping, costs, groups);
  if (hold_back_pointwise(groups)) {
    join_groups(plan, groups, false);
    std::ranges::copy(inline_temporaries(plan, escaping, costs, groups), std::back_inserter(inlined));
  }
  join_groups(plan, groups, true);
  std::ranges::sort(inlined);  // as they stand in the block
  block = build_kernels(plan, inlined, groups);
}

}  // namespace

void fuse_stages(Plan& plan, double cached_bytes, const WindowModel& windows, bool reduces_apart) {
  fuse_block(plan, Liveness(plan), cached_bytes, windows, reduces_apart, plan.step);
}

}  // namespace weft::detail
