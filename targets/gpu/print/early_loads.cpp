#include "weft/targets/gpu/print/early_loads.hpp"

#include "weft/targets/gpu/print/scalars.hpp"

namespace weft::detail {

void print_early_loads(const Body& body, std::span<const NodeId> roots, CellPrinter& cell, Prelude& prelude,
                       SourceWriter& out) {
  std::vector<NodeId> loads = evaluation_order(body, roots);
  std::erase_if(loads, [&](NodeId id) { return body[id].op != Op::load || cell.knows(id); });
  cell.evaluate(loads);
  const std::string_view pin = prelude.dialect().pin;
  if (pin.empty()) return;
  for (const NodeId load : loads)
    out.line("{}", fmt::format(fmt::runtime(pin), word_of(cell.value(load), body[load].type, prelude)));
}

}  // namespace weft::detail
