#include "weft/ir/call/reports.hpp"

#include "weft/ir/call/element_access.hpp"
#include "weft/ir/core/message.hpp"

namespace weft::detail {

void watch_cells(const Body& body, const Box& cells, void* address, Invocation& invocation) {
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    const Input& input = body.inputs[i];
    if (input.kind == Input::Kind::watched_lower) invocation.scalars[i] = cells.lower[input.axis];
    if (input.kind == Input::Kind::watched_upper) invocation.scalars[i] = cells.upper[input.axis];
    if (input.kind == Input::Kind::report_address) invocation.scalars[i] = reinterpret_cast<std::intptr_t>(address);
  }
}

std::string describe_report(const Body& body, const Box& watched, std::int64_t report) {
  const std::int64_t count = std::ssize(body.complaints);
  const auto& [what, advice] = body.complaints[report % count];
  return concat(what, body.rank == 0 ? "" : " in " + describe_cell(body, numbered_cell(watched, report / count)),
                advice);
}

}  // namespace weft::detail
