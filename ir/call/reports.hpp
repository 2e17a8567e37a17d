// How the checks of a running kernel tell its caller of an index that is out of range: see `Check`.
#pragma once

#include <functional>
#include <string>

#include "weft/ir/kernel/body_builder.hpp"
#include "weft/ir/kernel/jit.hpp"

namespace weft::detail {

/// The node for `Check::report`, given one for a position in the body's complaints, which must be complete.
NodeId report_of(BodyBuilder& builder, NodeId complaint);

/// Makes the call report these cells, or these rows of a list, to the i64 at `address`. Other cells are taken for
/// copies of cells that some other call reports. A call that has passed `check_call` watches none so far.
void watch_cells(const Body& body, const Box& cells, void* address, Invocation& invocation);

/// The lowest report is that of the first cell. `name_cell` takes the place of `describe_cell`.
std::string describe_report(const Body& body, const Box& watched, std::int64_t report,
                            const std::function<std::string(const Index&)>& name_cell = {});

}  // namespace weft::detail
