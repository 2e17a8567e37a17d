#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tools/weft/show/forms.hpp"
#include "weft/ir/cost/attribute_cost.hpp"
#include "weft/ir/kernel/printer.hpp"

namespace weft::tool {

double per_cell(double amount) { return amount < 1 ? amount : std::round(amount * 10) / 10; }

CostSummary cost_of(const std::vector<Part>& parts) {
  CostSummary summary;
  std::map<Tag, TagCost> rows;
  for (const Part& part : parts) {
    const auto weighted = [&](std::int64_t amount) { return part.cells * static_cast<double>(amount); };
    const Cost total = attribute_cost(part.function, "").total();
    summary.flops += weighted(total.flops);
    summary.bytes += weighted(total.bytes);
    std::set<std::string> kinds;
    for (const Tag& tag : part.function.tags()) kinds.insert(tag.kind);
    for (const std::string& kind : kinds) {
      const CostReport report = attribute_cost(part.function, kind);
      for (const Tag& tag : report.tags()) {
        TagCost& row = rows[tag];
        row.tag = tag;
        row.flops += weighted(report.inclusive(tag).flops);
        row.bytes += weighted(report.inclusive(tag).bytes);
        row.own_flops += weighted(report.exclusive(tag).flops);
        row.own_bytes += weighted(report.exclusive(tag).bytes);
      }
    }
  }
  for (const auto& [tag, row] : rows) summary.tags.push_back(row);
  return summary;
}

std::string cost_text(const CostSummary& cost) {
  std::string text = fmt::format("per cell: {:.5g} flops, {:.5g} bytes", per_cell(cost.flops), per_cell(cost.bytes));
  text += cost.bytes > 0 ? fmt::format(", {:.3g} flops per byte\n", cost.flops / cost.bytes) : "\n";
  if (!cost.tags.empty()) text += "    flops      own    bytes      own  tag\n";
  for (const TagCost& row : cost.tags) {
    text += fmt::format(" {:8.5g} {:8.5g} {:8.5g} {:8.5g}  {}={}\n", per_cell(row.flops), per_cell(row.own_flops),
                        per_cell(row.bytes), per_cell(row.own_bytes), detail::printed_name(row.tag.kind),
                        detail::printed_name(row.tag.value));
  }
  return text;
}

std::string kernel_table(const std::vector<KernelReport>& kernels) {
  const bool has_loops =
      std::ranges::any_of(kernels, [](const KernelReport& kernel) { return kernel.loops.has_value(); });
  constexpr std::string_view loop_columns = " {:>6} {:>6} {:>7} {:>7}";
  std::string text = fmt::format("{:>3}  {:<11} {:>6} {:>6}{}  kernel\n", "", "runs on", "flops", "bytes",
                                 has_loops ? fmt::format(loop_columns, "cells", "spills", "reloads", "cycles") : "");
  for (const auto& [number, name, stages, use, flops, bytes, loops] : kernels) {
    text += fmt::format("{:>3}  {:<11} {:>6g} {:>6g}", number, use, flops, bytes);
    if (loops) {
      const std::string cycles =
          loops->cycles ? fmt::format("{}{:.3g}", loops->is_partial ? ">" : "", *loops->cycles / loops->cells) : "-";
      text += fmt::format(loop_columns, loops->cells, loops->spills, loops->reloads, cycles);
    } else if (has_loops) {
      text += fmt::format(loop_columns, "-", "-", "-", "-");
    }
    text += "  " + on_one_line(name) + '\n';
  }
  return text;
}

}  // namespace weft::tool
