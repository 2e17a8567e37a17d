#include "weft/dsl/text/grid_size.hpp"

#include <algorithm>

#include "weft/ir/core/message.hpp"
#include "weft/ir/kernel/body.hpp"
#include "weft/ir/physical/periodicity.hpp"

namespace weft::detail::text {

bool is_on_grid(const Field& field) {
  return field.options().shape.empty() && (field.kind() == FieldKind::plain || field.kind() == FieldKind::temporary);
}

int grid_rank(const Script& script) {
  std::vector<Field> fields = script.fields;
  if (script.kernel) {
    fields.clear();
    for (const FieldUse& use : script.kernel->body().fields) fields.push_back(use.field);
  }
  int rank = 0;
  for (const Field& field : fields) {
    if (is_on_grid(field) && field.rank() > 0) rank = std::max(rank, kernel_axis(field, field.rank() - 1) + 1);
  }
  return rank;
}

std::optional<Index> grid_size(const Script& script, const std::vector<KnownShape>& shapes,
                               const std::optional<Index>& given, const std::string& source) {
  Index size = given.value_or(Index::filled(grid_rank(script), -1));
  std::vector<std::string> sources(size.size(), source);
  // A staggered field has no last face along a periodic axis.
  Periodicity periodicity;
  if (script.program) periodicity.add(*script.program, Grid(Index::filled(size.size(), 1)), {});
  std::vector<KnownShape> centred_first = shapes;
  std::ranges::stable_partition(centred_first, [](const KnownShape& known) { return stagger_of(known.field) == 0; });
  for (const auto& [field, shape, its_source] : centred_first) {
    if (!is_on_grid(field)) continue;
    for (int dimension = 0; dimension < field.rank(); ++dimension) {
      const int axis = kernel_axis(field, dimension);
      const bool has_last_face =
          script.program && (stagger_of(field) & ~periodicity.closed(field) & with_axis(axis)) != 0;
      const std::int64_t cells = std::max<std::int64_t>(shape[dimension] - (has_last_face ? 1 : 0), 0);
      // Faces only settle what is open: a kernel knows no grid, and of the ranks only one has the last face.
      const bool has_no_say = axis < size.size() && size[axis] >= 0 && (stagger_of(field) & with_axis(axis)) != 0;
      if (axis >= size.size() || size[axis] == cells || has_no_say) continue;
      if (size[axis] >= 0) {
        fail(its_source, " has the shape ", shape, ", but ", sources[axis], " has ", size[axis], " cells along axis ",
             axis, "; give arrays of one size");
      }
      size[axis] = cells;
      sources[axis] = its_source;
    }
  }
  return std::ranges::count(size, -1) == 0 ? std::optional(size) : std::nullopt;
}

Device usual_device(const Script& script) {
  return default_device().target() == script.target ? default_device() : Device(script.target);
}

}  // namespace weft::detail::text
