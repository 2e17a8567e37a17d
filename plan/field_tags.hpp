// What array code tells the planner about its fields. Users never write these.
#pragma once

#include "weft/ir/formula/field.hpp"

namespace weft::detail {

/// Each element is what its statements store. A period that other fields have says nothing about this one, which
/// repeats only if its formula does. Its rules that read other fields leave the corners to later ones.
inline const Tag as_written{"weft::period", "as written"};

/// A rule fills its ghosts with values that need not repeat, or reads it for such values. So where it is longer than
/// a period, it may not be cut down to one.
inline const Tag used_by_layers{"weft::period", "used by layers"};

/// Its array is another in each step, so no time block can span two.
inline const Tag lent_for_a_step{"weft::array", "lent for a step"};

/// Among ranks, whatever its accesses are.
inline const Tag cut_like_the_grid{"weft::cuts", "like the grid"};
inline const Tag held_whole{"weft::cuts", "none"};

inline bool has_tag(const Field& field, const Tag& tag) { return field.options().tags.contains(tag); }

}  // namespace weft::detail
