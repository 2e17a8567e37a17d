// Makes a kernel over an index list safe whatever the list holds, so that a call need not read the list first.
//
//   x = cells[row]                  x = cells[row]
//   f[x + dx[q]] = f[x]   becomes   if u64(x - (f.lower + 1)) >= f.upper - f.lower - 2:     `possible`
//                                     if x or x + dx[q] leaves f: report the row, and skip it
//                                   f[x + dx[q]] = f[x]
#pragma once

#include <optional>

#include "weft/ir/kernel/body.hpp"

namespace weft::detail {

/// The body with `row_checks` for all that a call would ask of its lists. Unset if a row cannot answer for itself: if
/// rows might collide, or if a list indexes a list, bounds a loop over an array, or is read beyond the row's own
/// values.
std::optional<Body> with_row_checks(Body body);

}  // namespace weft::detail
