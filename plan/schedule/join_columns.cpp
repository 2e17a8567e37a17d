#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "weft/ir/access/boxes.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/plan/schedule/chain.hpp"
#include "weft/plan/schedule/passes.hpp"

namespace weft::detail {
namespace {

constexpr std::int64_t columns_per_block = 32;

/// A sweep along the axis, or a layer at which one starts. A stage of many layers wants more threads than columns.
bool suits_columns(const Task& task, int axis) {
  const auto* kernel = task.as<KernelTask>();
  if (kernel == nullptr || !kernel->dense || kernel->box.rank() <= axis || kernel->box.rank() > 3) return false;
  const Body& body = kernel->function.body();
  const bool is_thin = body.ordered_axes == 0 && kernel->box.extent(axis) <= 2;
  return kernel->role == Role::stage && !kernel->box.empty() && body.reductions.empty() && body.tables.empty() &&
         !body.reduces_into_field && (is_thin || body.ordered_axes == with_axis(axis));
}

/// Whether the kernels have the same columns, and none touches what another column writes.
bool keeps_to_columns(const Block& block, int axis) {
  std::set<int> written;
  for_each_task<KernelTask>(block, [&](const KernelTask& task) {
    for (const FieldAccess& access : task.accesses) {
      if (access.writes()) written.insert(access.field);
    }
  });
  const Box columns = with_range(block.front().as<KernelTask>()->box, axis, 0, 1);
  const auto stays = [&](const FieldAccess& access) {
    return !written.contains(access.field) || (access.offset && access.offset->size() == columns.rank() &&
                                               *access.offset == on_axis(columns.rank(), axis, (*access.offset)[axis]));
  };
  return std::ranges::all_of(block, [&](const Task& task) {
    const KernelTask& kernel = *task.as<KernelTask>();
    return with_range(kernel.box, axis, 0, 1) == columns && std::ranges::all_of(kernel.accesses, stays);
  });
}

class ColumnJoining {
 public:
  explicit ColumnJoining(Plan& plan) : plan_(plan), users_(count_users(plan.step)) {}

  void join(Block& block) {
    for (std::size_t first = 0; first < block.size(); ++first) {
      if (block[first].as<TiledTask>() == nullptr) for_each_block(block[first], [&](Block& inner) { join(inner); });
      // Threads lie along axis 0.
      for (const int axis : {1, 2}) join_from(block, first, axis);
    }
  }

 private:
  /// Takes the longest chain whose scratch fits.
  void join_from(Block& block, std::size_t first, int axis) {
    constexpr std::size_t longest = 16;
    Block chain;
    std::optional<TiledTask> best;
    for (std::size_t next = first; next < std::min(block.size(), first + longest); ++next) {
      if (!suits_columns(block[next], axis)) break;
      chain.push_back(block[next]);
      if (!keeps_to_columns(chain, axis)) break;
      const std::vector<int> scratch = own_temporaries(plan_, chain, users_);
      const bool sweeps = std::ranges::any_of(
          chain, [](const Task& task) { return task.as<KernelTask>()->function.body().ordered_axes != 0; });
      if (!sweeps || scratch.empty() || columns_per_block * column_bytes(scratch, axis) > gpu_shared_bytes) continue;
      best = TiledTask{.body = chain, .independent = true, .scratch = scratch, .on_gpu = JoinedColumns{axis}};
    }
    if (!best) return;
    best->parts.resize(1);
    best->shape = Index::filled(chain.front().as<KernelTask>()->box.rank(), 1);
    best->shape[0] = columns_per_block;
    best->shape[axis] = 0;
    plan_.reasons.push_back(concat(best->body.size(), " kernels run column by column: their temporaries, ",
                                   column_bytes(best->scratch, axis), " bytes for each, stay in shared memory"));
    const auto start = block.begin() + static_cast<std::ptrdiff_t>(first);
    block.erase(start + 1, start + std::ssize(best->body));
    block[first] = {std::move(*best)};
  }

  [[nodiscard]] std::int64_t column_bytes(const std::vector<int>& scratch, int axis) const {
    std::int64_t bytes = 0;
    for (const int number : scratch) {
      const FieldPlan& field = plan_.fields[number];
      if (field.rank() <= axis) return gpu_shared_bytes;
      bytes += grown(field.interior, field.halo).extent(axis) * field.components() * std::max(size_of(field.dtype), 4);
    }
    return bytes;
  }

  Plan& plan_;
  std::map<int, int> users_;
};

}  // namespace

void join_columns(Plan& plan) { ColumnJoining(plan).join(plan.step); }

}  // namespace weft::detail
