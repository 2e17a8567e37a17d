#include "weft/sim/engine/check_options.hpp"

#include <algorithm>
#include <set>

#include "weft/ir/call/overlap.hpp"
#include "weft/ir/core/message.hpp"
#include "weft/plan/plan.hpp"
#include "weft/runtime/array_storage.hpp"

namespace weft::detail {
namespace {

bool share_memory(const Array& a, const Array& b) {
  const std::optional<View>& first = storage_of(a).foreign_memory();
  const std::optional<View>& second = storage_of(b).foreign_memory();
  return a == b ||
         (first && second && first->device() == second->device() && may_overlap(first->buffer(), second->buffer()));
}

void check_groups(const SimulationOptions& options, const Plan& plan) {
  std::set<std::string> names;
  std::set<const void*> grouped;
  for (const auto& [name, fields] : options.groups) {
    if (!names.insert(name).second) fail("two 'groups' are called ", quote(name), "; give each its own name");
    for (const Field& field : fields) {
      if (!plan.find(field))
        fail("the group ", quote(name), " holds ", quote(field.name()), ", which the Program does not use");
      if (!grouped.insert(field.identity()).second)
        fail("field ", quote(field.name()), " stands twice in 'groups'; list it once");
    }
  }
  for (const std::string& name : options.keep_on_device.value_or(std::vector<std::string>{})) {
    if (!names.contains(name)) fail("'keep_on_device' names ", quote(name), ", which is not among the 'groups'");
  }
}

void check_streaming(const SimulationOptions& options, const Grid& grid) {
  const std::optional<std::int64_t>& limit = options.device_memory_limit;
  if (limit && *limit <= 0) fail("'device_memory_limit' must be a positive number of bytes, but is ", *limit);
  if (limit && grid.sharing() != nullptr) fail("'device_memory_limit' needs a grid that one process has alone");
  if (!options.stream_axis) return;
  if (!limit) fail("'stream_axis' needs a 'device_memory_limit'");
  if (*options.stream_axis < 0 || *options.stream_axis >= grid.rank())
    fail("'stream_axis' must be one of the grid's ", grid.rank(), " axes, counted from 0, but is ",
         *options.stream_axis);
}

}  // namespace

void check_options(const SimulationOptions& options, const Grid& grid) {
  if (options.stream && options.device.is_host()) fail("this Simulation runs on the CPU, so it takes no 'stream'");
  if (grid.rank() > 0 && !options.ghost.fits_rank(grid.rank())) {
    fail("'ghost' needs one number, or one for each of the grid's ", grid.rank(), " axes");
  }
  check_streaming(options, grid);
  std::set<const void*> given;
  for (const auto& [field, array] : options.arrays) {
    if (!given.insert(field.identity()).second)
      fail("field ", quote(field.name()), " is given twice in 'arrays'; pass it once");
  }
}

void check_options(const SimulationOptions& options, const Plan& plan) {
  check_groups(options, plan);
  for (const auto& [field, array] : options.arrays) {
    const auto is_namesake = [&](const FieldPlan& other) {
      return other.field != field && other.field.name() == field.name();
    };
    const FieldPlan& entry = plan.fields[plan.number_of(field)];
    if (entry.unused && std::ranges::any_of(plan.fields, is_namesake)) {
      fail("the Program does not use the field ", quote(field.name()),
           " of 'arrays', but another of that name; pass the handle that its formulas use");
    }
    if (!entry.written) continue;
    if (array.read_only())
      fail("field ", quote(field.name()), " is written, but its array is read-only; pass memory that is not const");
    for (const auto& [other, its_array] : options.arrays) {
      if (other == field || !share_memory(array, its_array)) continue;
      fail("field ", quote(field.name()), " is written, but its array overlaps that of ", quote(other.name()),
           "; pass separate arrays, or use one field for both");
    }
  }
}

}  // namespace weft::detail
