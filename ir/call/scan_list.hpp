#pragma once

#include "weft/ir/kernel/body.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

// Quick scans of an index list. Where they prove nothing, a visit to each row decides and names the row.

/// Whether each of these conditions is false in every row.
bool no_row_fails(const Body& body, const Invocation& on_host, std::span<const NodeId> failures);

/// Whether each element of the field is written once at most, and then read by no other row.
bool rows_are_apart(const Body& body, const Invocation& on_host, int field);

}  // namespace weft::detail
