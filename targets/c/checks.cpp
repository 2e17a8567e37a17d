#include "weft/targets/c/checks.hpp"

namespace weft::detail {
namespace {

void define_report(Prelude& prelude) {
  SourceWriter out;
  out.open("{} void weft_report(u64* words, u64 report)", prelude.dialect().function_qualifiers);
  out.line("if (report == {}ull) return;", no_report);
  out.open("for (u64 seen = *(volatile u64*)words; report < seen;)");
  out.line("const u64 found = atomicCAS(words, seen, report);");
  out.line("if (found == {}ull) *(volatile u32*)words[1] = 1;", no_report);
  out.line("seen = found == seen ? report : found;");
  out.close(2);
  prelude.define("weft_report", out.text());
}

}  // namespace

void print_checks(const Body& body, const CellPrinter& cell, Prelude& prelude, SourceWriter& out,
                  std::string_view counts) {
  for (const auto& [possible, strays, report, address] : body.checks) {
    define_report(prelude);
    CellPrinter inner = cell;
    counts.empty() ? out.open_scope() : out.open("if ({})", counts);
    for (const NodeId condition : {possible, strays}) {
      inner.evaluate(std::array{condition});
      out.open("if ({})", inner.value(condition));
    }
    inner.evaluate(std::array{report, address});
    out.line("weft_report((u64*){}, (u64){});", inner.value(address), inner.value(report));
    out.close(3);
  }
}

}  // namespace weft::detail
