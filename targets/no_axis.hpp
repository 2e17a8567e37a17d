#pragma once

namespace weft::detail {

/// Stands for an axis in a schedule that gives none the role.
inline constexpr int no_axis = -1;

}  // namespace weft::detail
