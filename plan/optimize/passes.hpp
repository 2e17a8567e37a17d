// The passes that make `Plan::step` move fewer bytes. Each adds its decisions to `Plan::reasons`.
#pragma once

#include "weft/plan/optimize/window_model.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Drops the stages whose stores are all overwritten, or end with the step, before anything reads them.
void drop_dead_stores(Plan& plan);

/// Gives a temporary and a stage to each costly formula that recurs at shifted cells, if a window will hold it. The new
/// stages read no element that the old ones did not.
///
///   v() = exp(u(1)) - exp(u(-1))          becomes         t() = exp(u())
///                                                         v() = t(1) - t(-1)
void store_recurring_values(Plan& plan, const WindowModel& model);

/// Whether that pass has made the temporary.
bool holds_recurring_value(const Field& field);

/// Decides which stages make one kernel, and which temporaries their readers compute for themselves. Bytes cost less in
/// arrays that take no more than `cached_bytes`, and least in windows. With `reduces_apart`, no reduction joins a stage
/// that stores.
///
///   t() = u(1) - u()
///   v() = t() - t(-1)           becomes one kernel:     v() = (u(1) - u()) - (u() - u(-1))
///   set_sum(total, v())                                 total += that value
void fuse_stages(Plan& plan, double cached_bytes, const WindowModel& windows, bool reduces_apart);

/// Cuts a large kernel into the box in which its remainders, clamps and conditions on coordinates are gone, and the
/// rest.
///
///   v() = u.at(floor_mod(coord(0) - 1, n))      becomes      v() = u(-1) in 1:n, and v() = u(n - 1) in 0:1
void partition_loops(Plan& plan);

/// Says which temporaries have arrays. With `share`, those that are never needed at the same time use one.
void place_temporaries(Plan& plan, bool share);

}  // namespace weft::detail
