// The passes that make `Plan::step` move fewer bytes. Each adds its decisions to `Plan::reasons`.
#pragma once

#include <cstdint>

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Drops the stages whose stores are all overwritten, or end with the step, before anything reads them.
void drop_dead_stores(Plan& plan);

enum class Fusing : std::uint8_t { all_but_temporaries, all };

/// Joins stages over one box into one kernel, where each cell needs only its own results of the earlier ones.
void fuse_stages(Plan& plan, Fusing fusing);

/// Puts a temporary's formula into its readers, where the arithmetic that this adds costs less than the bytes saved.
/// Bytes cost less in arrays that take no more than `cached_bytes`.
void inline_temporaries(Plan& plan, double cached_bytes);

/// Says which temporaries have arrays. With `share`, those that are never needed at the same time use one.
void place_temporaries(Plan& plan, bool share);

}  // namespace weft::detail
