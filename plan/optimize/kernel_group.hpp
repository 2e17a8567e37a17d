// What fusion works on: the stages that will be one kernel, and what it will do to each variable. Nothing is lowered
// until all groups are settled.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "weft/plan/optimize/window_model.hpp"
#include "weft/plan/plan.hpp"
#include "weft/plan/refusal.hpp"

namespace weft::detail {

/// Along the axes of a kernel.
using Offset = std::array<std::int64_t, limits::axes>;

/// Stands for an element that is picked at run time, or that several cells add to.
inline constexpr Offset any_offset{std::numeric_limits<std::int64_t>::min()};

Offset offset_of(const FieldAccess& access);
Offset offset_between(const Offset& from, Offset to);
Index along_axes(const Offset& offset, int rank);

/// What two kernels must agree in for a formula to mean the same in both.
using Arithmetic = std::tuple<DType, DType, Math, bool, bool>;
Arithmetic arithmetic_of(const KernelTask& task);

/// Kernels are not grown past this, since the time to compile them rises faster than their size.
inline constexpr std::size_t most_planned_nodes = 3000;

struct VariableUse {
  std::optional<Version> input{};
  std::optional<Version> output{};
  std::set<Offset> reads{};  ///< from memory
  std::set<Offset> writes{};
  double bytes_read = 0;
  double bytes_written = 0;
};

/// Whether each cell that has an element in one set has it in the other, and no other cell has.
bool meet_within_cell(const std::set<Offset>& a, const std::set<Offset>& b);

/// What a name stands for in a kernel. Two kernels that disagree about one cannot be made into one.
struct NameUse {
  enum class Kind : std::uint8_t { parameter, bound_index, value, result };
  const void* identity = nullptr;
  Kind kind = Kind::parameter;
};

/// Kernels that will be one, or any other task by itself.
struct KernelGroup {
  /// The task must outlive the group.
  KernelGroup(const Plan& plan, Task& task);

  std::vector<Task*> tasks{};
  std::vector<const Task*> inlined{};  ///< the stages whose formulas the others take in place of their loads
  std::map<Variable, VariableUse> uses{};

  std::map<std::string, NameUse> names{};
  std::set<int> fields_at_run_time_offsets{};
  std::set<int> fields_not_plainly_read{};  ///< the formulas have a load of them that no other formula can replace
  std::set<int> fields_read_at{};           ///< by absolute coordinates
  std::size_t nodes = 0;
  int loop_depth = 0;
  bool has_order = false;     ///< a formula may read what an earlier one wrote
  bool in_interiors = false;  ///< see `stays_in_interiors`
  std::optional<Refusal> stays_alone{};
  bool reduces_apart = false;            ///< see `fuse_stages`
  bool waits = false;                    ///< to be weighed for inlining, and so joins no other
  std::optional<std::size_t> verdict{};  ///< where `Plan::reasons` says why it is stored

  /// The first; null for a task that is no kernel.
  [[nodiscard]] const KernelTask* kernel() const { return tasks.front()->as<KernelTask>(); }
  [[nodiscard]] std::string label() const;
  [[nodiscard]] double bytes() const;

  /// Why the formulas of both would not mean in one kernel what they meant apart.
  [[nodiscard]] std::optional<Refusal> clash_with(const Plan& plan, const KernelGroup& other) const;

  /// Takes over what the other's formulas bring with them, apart from their variables.
  void add_formulas_of(const KernelGroup& other);
};

bool has_in_order_group(const KernelFunction& function);

/// Whether the kernel runs in every cell of a box, in any order, and is sure to touch only the interiors of fields that
/// have no ghosts. An offset and an absolute subscript then mean the same, and its formulas hold at any coordinates.
bool stays_in_interiors(const Plan& plan, const KernelTask& task);

/// Whether the stage writes a field that has this tag.
bool writes_tagged(const KernelTask& task, const Tag& tag);

/// Whether the kernel is free of races only on the layers that its slice picks, and not on any box.
bool depends_on_slice(const KernelTask& task);

/// Joins stages over one box, where each cell needs only its own results of the earlier ones. Other tasks make way, as
/// far as the graph lets them. The final round gives its reasons.
void join_groups(Plan& plan, std::vector<KernelGroup>& groups, bool is_final);

/// What it costs to store a temporary of one block.
struct InliningCosts {
  double cached_bytes;  ///< arrays up to this size cost less
  const WindowModel& windows;
  std::vector<WindowedRun> runs;  ///< inlining uses up their idle time
};

/// Weighs the groups that wait, takes those that are inlined out of the list, and returns their tasks. `escaping` are
/// the versions that more than these groups' kernels read.
std::vector<const Task*> inline_temporaries(Plan& plan, const std::set<Version>& escaping, InliningCosts& costs,
                                            std::vector<KernelGroup>& groups);

/// Whether the stage is plain formulas, which can be computed anywhere.
bool has_plain_formulas(const KernelTask& task);

/// Lowers each group that has changed, once.
Block build_kernels(Plan& plan, const std::vector<const Task*>& inlined, const std::vector<KernelGroup>& groups);

}  // namespace weft::detail
